/** The TLS server that the API server calls. Building it is apart from listening. */
import type { Server } from 'node:https';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { excessOf, MAX_NESTING } from '../../workload/bounded-json.ts';
import type { Mode } from '../../workload/names.ts';
import { type Admitter, admit, type Verdict } from '../admission/admit.ts';
import { evictionResponseText, findingCodes, responseText } from '../admission/response.ts';
import { NotAReviewError, parseReview, type ReviewRequest } from '../admission/review.ts';
import type { ServingPair } from '../certificates/pair.ts';
import { ALLOWED, type Evictor, isEviction } from '../evictions/evict.ts';
import { SLOW_CLIENT_OPTIONS } from './connections.ts';
import * as limits from './limits.ts';
import type { Metrics, RefusalReason } from './metrics.ts';
import { Uploads } from './uploads.ts';

export const ROUTES: Readonly<Record<string, Mode>> = {
  '/mutate': 'enforce',
  '/audit': 'audit',
  '/withdraw': 'withdraw',
};

export const EVICTION_ROUTE = '/evict';
export const PATHS = [...Object.keys(ROUTES), EVICTION_ROUTE];

interface WebhookOptions {
  readonly pair: ServingPair;
  readonly dryRun: boolean;
  readonly admitter: Admitter;
  /** Absent with no cluster to ask. */
  readonly evictor: Evictor | undefined;
  readonly isStopping: () => boolean;
  readonly log: Logger;
  readonly metrics: Metrics;
}

/** `setSecureContext` resets every option that it is not given, so the first pair and each later one come through here. */
export function tlsOptions({ cert, key }: ServingPair) {
  return { cert, key, minVersion: 'TLSv1.2' } as const;
}

const NO_BODY = Buffer.alloc(0);

export function buildWebhook(options: WebhookOptions): FastifyInstance<Server> {
  const { admitter, log, metrics } = options;

  function send(reply: FastifyReply, text: string): void {
    // The API server then dials again, and so reaches another replica before this one closes.
    if (options.isStopping()) reply.header('connection', 'close');
    reply.header('content-type', 'application/json; charset=utf-8').send(text);
  }

  function refuse(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const refusal = asRefusal(error);
    if (refusal) {
      metrics.refused(refusal.reason);
      log.warn({ reason: refusal.reason, problem: refusal.message, from: request.ip }, 'request refused');
    } else {
      metrics.failed('internal');
      log.error({ err: error }, 'request failed');
    }
    const { status = 500, reason = 'internal', message = 'see the log' } = refusal ?? {};
    if (status === 405) reply.header('allow', 'POST');
    // Fastify would close at once, and a client that is still sending would see a reset in place of the reason.
    send(reply.removeHeader('connection').code(status), `${JSON.stringify({ reason, message })}\n`);
  }

  async function evict(request: ReviewRequest, onlyWarns: boolean, reply: FastifyReply): Promise<FastifyReply> {
    const verdict = (await options.evictor?.answer(request, onlyWarns)) ?? ALLOWED;
    send(reply, evictionResponseText(request, verdict));
    const { uid, namespace, name, user } = request;
    const { result, message } = verdict;
    if (result === 'error') log.warn({ uid, namespace, name, user, result, problem: message }, 'eviction');
    else log.info({ uid, namespace, name, user, result }, 'eviction');
    metrics.evictionAnswered(result);
    return reply;
  }

  function review(path: string, body: Buffer, reply: FastifyReply): Promise<unknown> | undefined {
    const started = performance.now();
    checkStructure(body);
    const request = parseReview(body.toString());
    // Anything else that is sent to the route of evictions is only audited.
    const mode = (!options.dryRun && ROUTES[path]) || 'audit';
    if (isEviction(request) && mode === 'audit')
      return evict(request, options.dryRun || path !== EVICTION_ROUTE, reply);
    const answer = (verdict: Verdict): undefined => {
      send(reply, responseText(request, verdict));
      const milliseconds = performance.now() - started;
      logDecision(log, request, verdict, milliseconds);
      metrics.reviewed(verdict, request.dryRun, milliseconds / 1000);
    };
    const verdict = admit(request, mode, admitter);
    return verdict instanceof Promise ? verdict.then(answer).then(() => reply) : answer(verdict);
  }

  const app = Fastify({
    https: { ...tlsOptions(options.pair), ...SLOW_CLIENT_OPTIONS, handshakeTimeout: limits.HEADERS_SECONDS * 1000 },
    bodyLimit: limits.MAX_BODY_BYTES,
    keepAliveTimeout: limits.KEEP_ALIVE_SECONDS * 1000,
    connectionTimeout: limits.KEEP_ALIVE_SECONDS * 1000,
    requestTimeout: limits.REQUEST_SECONDS * 1000,
    frameworkErrors: refuse,
    // No route has a schema, so Fastify need not load its compilers.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
  });

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.setErrorHandler(refuse);

  const uploads = new Uploads();
  app.addHook('onRequest', (request, reply, done) => {
    if (request.is404) return done(noRoute(request.url));
    const isSmall = Number(request.headers['content-length']) <= limits.LARGE_BODY_BYTES;
    if (!isSmall) uploads.watch(request.raw, reply.raw);
    done();
  });
  for (const path of PATHS) {
    app.post<{ Body: Buffer | undefined }>(path, (request, reply) => review(path, request.body ?? NO_BODY, reply));
  }
  return app;
}

function noCompiler(): never {
  throw new Error('no route may have a schema');
}

function logDecision(log: Logger, request: ReviewRequest, verdict: Verdict, milliseconds: number): void {
  const { uid, operation, kind, namespace, name, user, dryRun } = request;
  const { mode, result, error } = verdict;
  const codes = findingCodes(verdict);
  const ms = Math.round(milliseconds * 1000) / 1000;
  const line = { uid, mode, operation, kind, namespace, name, user, dryRun, result, codes, ms };
  if (error) log[error.reason === 'malformed-object' ? 'warn' : 'error']({ ...line, ...error }, 'decision');
  else log.info(line, 'decision');
}

/** Why a request gets a 4xx, in words for whoever sent it. */
class Refusal extends Error {
  readonly status: number;
  readonly reason: RefusalReason;

  constructor(status: number, reason: RefusalReason, message: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

function checkStructure(body: Buffer): void {
  const excess = excessOf(body, MAX_NESTING, limits.MAX_COLLECTIONS);
  if (excess === 'depth') throw new Refusal(400, 'too-deep', `the body nests deeper than ${MAX_NESTING} levels`);
  if (excess) throw new Refusal(413, 'too-large', `the body has over ${limits.MAX_COLLECTIONS} objects and lists`);
}

function noRoute(url: string): Refusal {
  const message = `POST an AdmissionReview to ${PATHS.join(', ')}; health and metrics are on the metrics port`;
  return new Refusal(PATHS.includes(url.split('?')[0] ?? '') ? 405 : 404, 'no-route', message);
}

/** Undefined for an error that is the server's own fault. */
function asRefusal(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (error instanceof NotAReviewError) return new Refusal(400, 'not-a-review', error.message);
  const { statusCode = 500 } = error as { statusCode?: number };
  if (statusCode === 413)
    return new Refusal(413, 'too-large', `the body is over ${limits.MAX_BODY_BYTES / 2 ** 20} MiB`);
  if (statusCode === 415) return new Refusal(415, 'media-type', 'Content-Type must be application/json');
  return statusCode < 500 ? new Refusal(400, 'not-a-review', 'the request is incomplete or malformed') : undefined;
}
