/** What the built server answers, to good requests and bad. */
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import {
  HEADERS_SECONDS,
  KEEP_ALIVE_SECONDS,
  MAX_BODY_BYTES,
  MAX_COLLECTIONS,
  REQUEST_SECONDS,
  SHARED_BODY_BYTES,
} from '../../../src/webhook/server/limits.ts';
import { METRIC_NAMES } from '../../../src/webhook/server/metrics.ts';
import { MAX_NESTING } from '../../../src/workload/bounded-json.ts';
import { deployment, startWebhook, type Webhook, waitFor } from '../../support/index.ts';
import { metricValue, patchOf, post, reviewOf } from '../../support/reviews.ts';

let webhook: Webhook;
let slowClientsClosed: Promise<number[]>;
beforeAll(async () => {
  webhook = await startWebhook();
  // Opened first, so that their time runs out while the other tests run.
  const secure = () => connectTls({ port: webhook.port, host: '127.0.0.1', ca: webhook.ca });
  const halfHeaders = secure();
  halfHeaders.write('POST /mutate HTTP/1.1\r\nHost: x\r\n');
  const sockets = [
    connectTcp(webhook.port, '127.0.0.1'),
    secure(),
    halfHeaders,
    connectTcp(webhook.metricsPort, '127.0.0.1'),
  ];
  const opened = performance.now();
  const secondsOpen = (socket) =>
    new Promise((resolve) =>
      socket
        .resume()
        .on('error', () => {})
        .on('close', () => resolve((performance.now() - opened) / 1000)),
    );
  slowClientsClosed = Promise.all(sockets.map(secondsOpen));
});
afterAll(() => webhook?.dispose());

const review = (request) => reviewOf(deployment(), request);
const logLine = (uid) => waitFor('the log line', () => webhook.logs().find((line) => line.uid === uid));
async function increase(name, labels, action) {
  const before = metricValue(await webhook.metrics(), name, labels);
  await action();
  return metricValue(await webhook.metrics(), name, labels) - before;
}

describe('routes', () => {
  it('patches on /mutate, and keeps the connection open longer than the API server does', async () => {
    const answer = await post(webhook, '/mutate?timeout=10s', review());
    expect(answer.body).toMatchObject({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: { uid: 'uid-1', allowed: true },
    });
    expect(patchOf(answer)).toContainEqual({
      op: 'add',
      path: '/spec/template/spec/terminationGracePeriodSeconds',
      value: 35,
    });
    expect(answer.body.response.warnings).toBeUndefined();
    expect(answer.headers['keep-alive']).toBe(`timeout=${KEEP_ALIVE_SECONDS}`);
    expect(KEEP_ALIVE_SECONDS).toBeGreaterThan(90);
  });

  it('reaches the same findings on /audit, and only warns', async () => {
    const enforced = (await post(webhook, '/mutate', review())).body.response;
    const audited = (await post(webhook, '/audit', review())).body.response;
    expect(audited).not.toHaveProperty('patch');
    expect(audited).not.toHaveProperty('patchType');
    expect(audited.auditAnnotations.findings).toBe(enforced.auditAnnotations.findings);
    expect(audited.warnings.join('\n')).toMatch(/^steadyroll \(audit, not applied\): .*sleep/m);
    for (const warning of audited.warnings) expect(warning.length).toBeLessThanOrEqual(256);
  });

  it('adds nothing on /withdraw', async () => {
    const { response } = (await post(webhook, '/withdraw', review())).body;
    expect(response.auditAnnotations).toMatchObject({ mode: 'withdraw', result: 'unchanged' });
  });

  it('logs control characters as escapes', async () => {
    await post(webhook, '/mutate', reviewOf(deployment({ name: 'größe\u202e\u009b' }), { uid: 'controls' }));
    expect(await logLine('controls')).toMatchObject({ name: 'größe\\u{202e}\\u{9b}' });
  });

  it('logs one line for a decision, with no value from the object', async () => {
    const object = deployment({ name: 'a\n"b', container: { env: [{ name: 'PASSWORD', value: 'hunter2' }] } });
    await post(webhook, '/mutate', reviewOf(object, { uid: 'logged' }));
    expect(await logLine('logged')).toEqual({
      ...{
        level: 'info',
        time: expect.any(Number),
        msg: 'decision',
        uid: 'logged',
        mode: 'enforce',
        operation: 'CREATE',
      },
      ...{ kind: 'Deployment', namespace: 'shop', name: 'a\n"b', user: 'ada', dryRun: false, result: 'patched' },
      ...{ codes: expect.arrayContaining(['sleep-added', 'spread-added']), ms: expect.any(Number) },
    });
    expect(webhook.daemon.output).not.toContain('hunter2');
  });

  it('counts dry runs apart', async () => {
    const both = async () => {
      for (const dryRun of [true, true, false]) await post(webhook, '/mutate', review({ dryRun }));
    };
    const sleeps = { code: 'sleep-added', rule: 'shutdown', mode: 'enforce' };
    expect(await increase(METRIC_NAMES.findings, { ...sleeps, dry_run: 'true' }, both)).toBe(2);
    expect(
      await increase(METRIC_NAMES.reviews, { kind: 'Deployment', result: 'patched', dry_run: 'false' }, both),
    ).toBe(1);
    expect(await increase(`${METRIC_NAMES.duration}_count`, {}, both)).toBe(3);
  });

  it('takes no label from a request', async () => {
    await post(webhook, '/mutate', reviewOf({ apiVersion: 'v1', kind: 'Invented' }, { operation: 'Invented' }));
    await post(webhook, '/mutate', reviewOf({ apiVersion: 'v1', kind: 'Invented' }));
    await post(webhook, '/Invented', review());
    expect(await webhook.metrics()).not.toContain('Invented');
  });
});

describe('bad input', () => {
  const nested = (depth) =>
    JSON.stringify(review({ extra: 'here' })).replace('"here"', '['.repeat(depth) + ']'.repeat(depth));
  const ofSize = (bytes) => {
    const empty = JSON.stringify(review({ extra: '' }));
    return empty.replace('"extra":""', `"extra":"${'x'.repeat(bytes - empty.length)}"`);
  };
  const bodiesAtOnce = SHARED_BODY_BYTES / MAX_BODY_BYTES;
  const chunked = { headers: { 'transfer-encoding': 'chunked' } };

  it.each([
    ['an empty body', '', 400, 'not-a-review', /empty/],
    ['broken JSON', '{"kind": hunter2', 400, 'not-a-review', /^the body is not valid JSON( at position \d+)?$/],
    ['null', 'null', 400, 'not-a-review', /kind "AdmissionReview"/],
    ['a bare manifest', deployment(), 400, 'not-a-review', /kind "AdmissionReview"/],
    ['v1beta1', { ...review(), apiVersion: 'admission.k8s.io/v1beta1' }, 400, 'not-a-review', /apiVersion must be/],
    ['no request', { ...review(), request: [] }, 400, 'not-a-review', /request must be/],
    ['no uid', review({ uid: 7 }), 400, 'not-a-review', /request.uid/],
    ['no operation', review({ operation: undefined }), 400, 'not-a-review', /request.operation/],
    ['one level too many', nested(MAX_NESTING - 1), 400, 'too-deep', /256 levels/],
    ['megabytes of nesting', nested(3_000_000), 400, 'too-deep', /256 levels/],
    ['one byte too many', ofSize(MAX_BODY_BYTES + 1), 413, 'too-large', /7 MiB/],
    ['too many bytes in chunks', ofSize(2 * MAX_BODY_BYTES), 413, 'too-large', /7 MiB/, chunked],
    ['YAML', 'a: b', 415, 'media-type', /application\/json/, { headers: { 'content-type': 'application/yaml' } }],
    ['a GET', '', 405, 'no-route', /POST an AdmissionReview/, { method: 'GET' }],
    ['another path', review(), 404, 'no-route', /\/mutate, \/audit, \/withdraw/, { path: '/validate' }],
    ['a mangled path', review(), 400, 'not-a-review', /malformed/, { path: '/%zz' }],
  ])('refuses %s, says why and counts it', async (_name, body, status, reason, message, options = {}) => {
    const refused = await increase(METRIC_NAMES.refusals, { reason }, async () => {
      const answer = await post(webhook, '/mutate', body, options);
      expect(answer).toMatchObject({ status, body: { reason, message: expect.stringMatching(message) } });
    });
    expect(refused).toBe(1);
  });

  it.each([
    ['the deepest nesting allowed', nested(MAX_NESTING - 2)],
    ['a byte order mark', `\ufeff${JSON.stringify(review())}`],
    ['a key named __proto__', JSON.stringify(review()).replace('"spec":{', '"spec":{"__proto__":{"paused":true},')],
  ])('takes %s', async (_name, body) => {
    expect(patchOf(await post(webhook, '/mutate', body))).not.toEqual([]);
  });

  it('takes more bodies of the largest size than it reads at once', async () => {
    const body = ofSize(MAX_BODY_BYTES);
    const answers = await Promise.all(Array.from({ length: 4 * bodiesAtOnce }, () => post(webhook, '/mutate', body)));
    for (const answer of answers) expect(patchOf(answer)).not.toEqual([]);
  });

  it("outlives the densest bodies with the heap that Node takes under the chart's memory limit", async () => {
    const confined = await startWebhook({ env: { NODE_OPTIONS: '--max-old-space-size=256' } });
    onTestFinished(() => confined.dispose());
    const withEmpty = (count) => reviewOf(deployment({ pod: { unknown: Array(count).fill({}) } }));
    expect(await post(confined, '/mutate', withEmpty(2_400_000))).toMatchObject({
      status: 413,
      body: { reason: 'too-large', message: expect.stringContaining('objects and lists') },
    });
    expect(patchOf(await post(confined, '/mutate', withEmpty(MAX_COLLECTIONS - 100)))).not.toEqual([]);
  });

  it('goes on after clients that leave in the middle of a large body', async () => {
    for (let i = 0; i < 2 * bodiesAtOnce; i++) {
      const socket = connectTls({ port: webhook.port, host: '127.0.0.1', ca: webhook.ca }).resume();
      socket.end(
        'POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: 999999\r\n\r\n{',
      );
      await once(socket, 'close');
    }
    expect((await post(webhook, '/mutate', ofSize(999_999))).status).toBe(200);
  });

  /** Announces the largest body, and sends only `bytes` of it. */
  async function stalledUpload(bytes, framing = `Content-Length: ${MAX_BODY_BYTES}\r\n\r\n`) {
    const socket = connectTls({ port: webhook.port, host: '127.0.0.1', ca: webhook.ca }).resume();
    onTestFinished(() => socket.destroy());
    const head = `POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n${framing}`;
    await new Promise((resolve) => socket.on('error', () => {}).write(head + ' '.repeat(bytes), resolve));
    return socket;
  }

  it.each([
    ['only headers', 0],
    ['only the headers of a body in chunks', 0, 'Transfer-Encoding: chunked\r\n\r\n'],
    ['the start of a large body', 200_000],
  ])('answers a large review while clients that sent %s still wait', async (_name, bytes, framing) => {
    const stalled = await Promise.all(Array.from({ length: 20 }, () => stalledUpload(bytes, framing)));
    expect(patchOf(await post(webhook, '/mutate', ofSize(MAX_BODY_BYTES)))).not.toEqual([]);
    expect(stalled.filter((socket) => socket.destroyed)).toEqual([]);
  });

  it('hangs up on uploads that fill the allowance and then trickle, once another needs the room', async () => {
    const stalled = [];
    const trickle = setInterval(() => stalled.map((socket) => socket.write(' ')), 50);
    onTestFinished(() => clearInterval(trickle));
    const started = performance.now();
    for (let i = 0; i <= bodiesAtOnce; i++) stalled.push(await stalledUpload(MAX_BODY_BYTES - 10_000));
    expect(patchOf(await post(webhook, '/mutate', ofSize(MAX_BODY_BYTES)))).not.toEqual([]);
    await waitFor('a hang-up', () => stalled.some((socket) => socket.destroyed));
    expect(performance.now() - started, 'the request timeout did it').toBeLessThan(REQUEST_SECONDS * 1000);
  });

  it('allows a mangled object unchanged, logs it and counts it', async () => {
    const mangled = reviewOf(deployment({ pod: { containers: 'hunter2' } }), { uid: 'mangled' });
    const errors = await increase(METRIC_NAMES.errors, { reason: 'malformed-object' }, async () => {
      const { response } = (await post(webhook, '/mutate', mangled)).body;
      expect(response).toMatchObject({ uid: 'mangled', allowed: true });
      expect(response).not.toHaveProperty('patch');
    });
    expect(errors).toBe(1);
    expect(await logLine('mangled')).toMatchObject({
      level: 'warn',
      result: 'error',
      problem: expect.stringContaining('containers'),
    });
    expect(webhook.daemon.output).not.toContain('hunter2');
  });

  it('hangs up on clients that never finish a handshake or their headers', async () => {
    for (const seconds of await slowClientsClosed) expect(seconds).toBeGreaterThan(HEADERS_SECONDS - 1);
  });
});
