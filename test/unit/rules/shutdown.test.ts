import { describe, expect, it } from 'vitest';
import { decided } from '../../support/decisions.ts';
import { container, deployment } from '../../support/workloads.ts';

const sleepsOf = ({ pod }) => pod.containers.map(({ lifecycle }) => lifecycle?.preStop?.sleep?.seconds);
const withGrace = (grace, options = {}) =>
  deployment({ ...options, pod: { ...options.pod, terminationGracePeriodSeconds: grace } });
const withEnv = (name, value) => ({ container: { env: [{ name, value }] } });
const withHook = (preStop) => ({ container: { lifecycle: { preStop } } });
const quiet = { container: { ports: undefined } };
const proxy = (more) => container({ name: 'proxy', ports: undefined, ...more });
const draining = (drain, more = {}) => ({ settings: { shutdown: { drain, ...more } } });

describe('the sleep and the grace', () => {
  it.each([
    ['a port', deployment(), [5], 35],
    ['a readiness probe', deployment({ container: { ports: undefined, readinessProbe: { exec: {} } } }), [5], 35],
    ['a proxy with no port beside the app', deployment({ pod: { containers: [container(), proxy()] } }), [5, 5], 35],
    ['no port and no probe', deployment(quiet), [undefined], undefined, 'sleep-not-serving'],
    ['Recreate', deployment({ spec: { strategy: { type: 'Recreate' } } }), [undefined], undefined, 'sleep-recreate'],
    ['a written 30', withGrace(30), [undefined], 30, 'sleep-written-grace'],
    ['a written 600', withGrace(600), [undefined], 600, 'sleep-written-grace'],
    ['a written 0', withGrace(0), [undefined], 0, 'sleep-no-room'],
    ["the owner's short sleep", deployment(withHook({ sleep: { seconds: 5 } })), [5], undefined, 'sleep-owner-hook'],
    ["the owner's long sleep", deployment(withHook({ sleep: { seconds: 20 } })), [20], 50],
    [
      "the owner's sleep by shell",
      deployment(withHook({ exec: { command: ['/bin/sh', '-c', 'sleep 20'] } })),
      [undefined],
      50,
    ],
    [
      "the owner's sleep beside a proxy",
      deployment({ pod: { containers: [container(withHook({ sleep: { seconds: 9 } }).container), proxy()] } }),
      [9, 5],
      39,
    ],
    [
      'a sleep of 0',
      deployment({ pod: { containers: [container(withHook({ sleep: { seconds: 0 } }).container), proxy()] } }),
      [0, undefined],
      undefined,
      'sleep-owner-hook',
    ],
    [
      'a hook that does more than sleep',
      deployment({
        pod: {
          containers: [container(), proxy(withHook({ exec: { command: ['sh', '-c', 'sleep 5; quit'] } }).container)],
        },
      }),
      [undefined, undefined],
      undefined,
      'sleep-owner-hook',
    ],
    [
      'a drain that fills the grace',
      withGrace(300, withEnv('TYPHA_SHUTDOWNTIMEOUTSECS', '300')),
      [undefined],
      300,
      'sleep-no-room',
    ],
    ['a drain that leaves room', withGrace(30, withEnv('SHUTDOWN_TIMEOUT', '15s')), [5], 30],
    ['a drain longer than the default grace', deployment(withEnv('SHUTDOWN_TIMEOUT', '2m')), [5], 150],
    [
      'such a drain and no port',
      deployment({ container: { ports: undefined, args: ['--drain-timeout=60'] } }),
      [undefined],
      85,
    ],
    [
      'a drain past the longest grace',
      deployment(withEnv('QUARKUS_SHUTDOWN_TIMEOUT', '1h')),
      [undefined],
      600,
      'timings-contradict',
    ],
    [
      'a drain longer than the written grace',
      withGrace(20, withEnv('SHUTDOWN_TIMEOUT', '25')),
      [undefined],
      20,
      'timings-contradict',
    ],
    [
      'a sleep past the longest grace',
      deployment(withHook({ exec: { command: ['sleep', '3600'] } })),
      [undefined],
      600,
      'timings-contradict',
    ],
    ['an unreadable drain', deployment(withEnv('SHUTDOWN_TIMEOUT', '$(LIMIT)')), [5], 35],
    [
      'an unreadable drain and a written grace',
      withGrace(90, withEnv('SHUTDOWN_TIMEOUT', '$(LIMIT)')),
      [undefined],
      90,
      'sleep-unknown-drain',
    ],
  ])('with %s', (_name, object, sleeps, grace, code) => {
    const decision = decided(object);
    expect(sleepsOf(decision)).toEqual(sleeps);
    expect(decision.pod.terminationGracePeriodSeconds).toBe(grace);
    if (code) expect(decision.codes).toContain(code);
  });

  it('gives no sleep before Kubernetes 1.30', () => {
    const decision = decided(deployment(), { facts: { minorVersion: 29 } });
    expect(decision.pod.containers[0].lifecycle).toBeUndefined();
    expect(decision.codes).toContain('sleep-unsupported');
  });

  it('keeps postStart, and leaves init containers and native sidecars alone', () => {
    const postStart = { exec: { command: ['warm'] } };
    const initContainers = [container({ name: 'init' }), container({ name: 'mesh', restartPolicy: 'Always' })];
    const { pod } = decided(deployment({ container: { lifecycle: { postStart } }, pod: { initContainers } }));
    expect(pod.containers[0].lifecycle).toEqual({ postStart, preStop: { sleep: { seconds: 5 } } });
    expect(pod.initContainers).toEqual(initContainers);
  });

  it('shows the arithmetic when the sleep does not fit', () => {
    const { message } = decided(withGrace(20, withEnv('SHUTDOWN_TIMEOUT', '15'))).findings.find(
      ({ code }) => code === 'sleep-no-room',
    );
    expect(message).toBe(
      'no sleep: a 5s sleep in the grace of 20s leaves too little to drain (15s) and stop (10s); raise the grace to 30',
    );
  });
});

describe('hazard writtenGrace', () => {
  const drains = withEnv('SHUTDOWN_TIMEOUT', '15s').container;
  const allowed = { settings: { allow: ['writtenGrace'] } };
  const asks = (seconds) => ({ annotations: { 'steadyroll.dev/sleep-seconds': seconds } });
  const probed = (more = {}) => ({ container: { livenessProbe: { terminationGracePeriodSeconds: 40 }, ...more } });
  const native = { container: drains, pod: { initContainers: [proxy({ restartPolicy: 'Always' })] } };
  const pair = (more = {}) => ({ pod: { containers: [container(drains), proxy(more)] } });

  // biome-ignore format: a table, one case a line
  it.each([
    ['allowed', withGrace(30), allowed, [5], 'sleep-added'],
    ['allowed, in a short grace', withGrace(10), allowed, [5], 'sleep-added'],
    ['allowed, where the sleep is all of the grace', withGrace(5), allowed, [undefined], 'sleep-no-room'],
    ['allowed, where a known drain does not fit', withGrace(29, { container: drains }), allowed, [undefined], 'sleep-no-room'],
    ['asked for', withGrace(30, asks('5')), {}, [5], 'sleep-added'],
    ['asked for, and longer than the grace', withGrace(30, asks('40')), {}, [undefined], 'sleep-no-room'],
    ['asked for with a bad value', withGrace(30, asks('soon')), {}, [undefined], 'sleep-written-grace'],
    ['asked for, and ignored', withGrace(90, asks('40')), { settings: { shutdown: { graceSeconds: 60 } } }, [undefined], 'sleep-written-grace'],
    ["the policy's sleep, which asks nothing of one workload", withGrace(30), { settings: { shutdown: { preStopSeconds: 3 } } }, [undefined], 'sleep-written-grace'],
    ['a known drain in every container', withGrace(30, pair(drains)), {}, [5, 5], 'sleep-added'],
    ['a known drain in one of two', withGrace(30, pair()), {}, [undefined, undefined], 'sleep-written-grace'],
    ['a native sidecar with no known drain', withGrace(30, native), {}, [undefined], 'sleep-written-grace'],
    ['a drain that we pass', withGrace(45), draining({ env: 'WAIT' }), [5], 'sleep-added'],
    ['one that only fits without the sleep', withGrace(44), draining({ env: 'WAIT' }), [undefined], 'drain-added'],
    ["a probe's grace", deployment(probed()), {}, [undefined], 'sleep-written-grace'],
    ["a probe's grace, allowed", deployment(probed()), allowed, [5], 'sleep-added'],
    ["a probe's grace and a known drain", deployment(probed(drains)), {}, [5], 'sleep-added'],
  ])('%s', (_name, object, options, sleeps, code) => {
    const decision = decided(object, options);
    expect(sleepsOf(decision)).toEqual(sleeps);
    expect(decision.codes).toContain(code);
  });

  it.each([0, 3, 10, 30])('following the advice for a grace of %i gives a sleep that costs it nothing', (grace) => {
    const { message } = decided(withGrace(grace)).findings.find(({ code }) => code.startsWith('sleep-'));
    const [, raised] = /raise the grace to (\d+) and allow writtenGrace/.exec(message);
    expect(sleepsOf(decided(withGrace(Number(raised)), allowed))).toEqual([5]);
    expect(Number(raised) - 5).toBe(Math.max(grace, 1));
  });
});

describe("the owner's own drain", () => {
  it.each([
    [withEnv('SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE', '45s'), 45],
    [withEnv('SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE', '45000'), 45],
    [withEnv('JAVA_TOOL_OPTIONS', '-Xmx1g -Dspring.lifecycle.timeout-per-shutdown-phase=PT1M'), 60],
    [withEnv('GUNICORN_CMD_ARGS', '--workers 2 --graceful-timeout 40'), 40],
    [withEnv('UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN', '50'), 50],
    [withEnv('SHUTDOWN_TIMEOUT_MS', '1500'), 2],
    [withEnv('SHUTDOWN_TIMEOUT_PARAMS', '15'), 15],
    [withEnv('DRAIN_SECONDS', '70'), 70],
    [withEnv('SHUTDOWN_TIMEOUT', '10000'), undefined],
    [withEnv('STARTUP_GRACE_PERIOD', '58'), undefined],
    ...[
      ['--entryPoints.web.transport.lifeCycle.graceTimeOut=58s'],
      ['--grace-period', '58s'],
      ['--max-sigterm-delay=58s'],
      ['-term_timeout=58s'],
      ['--termination-timeout=58s'],
      ['--stop-timeout=58'],
      ['sidekiq', '-t58'],
    ].map((args) => [{ container: { args } }, 58]),
    [{ container: { command: ['sh', '-c', 'exec gunicorn --graceful-timeout=80 app:app'] } }, 80],
    [{ container: { args: ['bundle', 'exec', 'sidekiq', '-t', '90'] } }, 90],
    [{ container: { args: ['--shutdown-delay=10s', '--shutdown-timeout', '1m30s'] } }, 100],
    [{ container: { args: ['worker', '-t', '90'] } }, undefined],
    [{ container: { args: ['--graceful-shutdown', '--timeout=90'] } }, undefined],
    [withEnv('GRACEFUL_SHUTDOWN_DELAY', 'true'), undefined],
    [withEnv('IDLE_SHUTDOWN_TIMEOUT', '3600'), undefined],
    [withEnv('REQUEST_TIMEOUT', '90'), undefined],
  ])('in %j is %s seconds', (options, seconds) => {
    expect(decided(deployment(options)).timeline.drain).toBe(seconds);
  });
});

describe('the drain that we pass', () => {
  const flag = { arg: '--drain={seconds}s' };

  it.each([
    [{ env: 'WAIT' }, { env: [{ name: 'WAIT', value: '30' }] }],
    [flag, { args: ['serve', '--drain=30s'] }],
    [{ profile: 'spring-boot' }, { env: [{ name: 'SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE', value: '30s' }] }],
    [{ profile: 'gunicorn' }, { args: ['serve', '--graceful-timeout=30'] }],
    [{ profile: 'uvicorn' }, { env: [{ name: 'UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN', value: '30' }] }],
    [{ profile: 'sidekiq' }, { args: ['serve', '--timeout=30'] }],
    [{ profile: 'quarkus' }, withEnv('QUARKUS_SHUTDOWN_TIMEOUT', '30s').container],
    [{ profile: 'dotnet' }, withEnv('DOTNET_SHUTDOWNTIMEOUTSECONDS', '30').container],
    [{ profile: 'keycloak' }, withEnv('KC_SHUTDOWN_TIMEOUT', '30s').container],
    [{ profile: 'granian' }, withEnv('GRANIAN_WORKERS_KILL_TIMEOUT', '30').container],
    [{ profile: 'vector' }, withEnv('VECTOR_GRACEFUL_SHUTDOWN_LIMIT_SECS', '30').container],
    [{ profile: 'cloud-sql-proxy' }, withEnv('CSQL_PROXY_MAX_SIGTERM_DELAY', '30s').container],
    [{ profile: 'hypercorn' }, { args: ['serve', '--graceful-timeout=30'] }],
    [{ profile: 'loki' }, { args: ['serve', '-server.graceful-shutdown-timeout=30s'] }],
    [{ profile: 'mimir' }, { args: ['serve', '-server.graceful-shutdown-timeout=30s'] }],
  ])('by %j comes with a grace of 60', (drain, expected) => {
    const { pod } = decided(deployment({ container: { args: ['serve'] } }), draining(drain));
    expect(pod).toMatchObject({ terminationGracePeriodSeconds: 60, containers: [expected] });
  });

  it.each([
    ['the policy', deployment(), { graceSeconds: 100 }, '70'],
    ['an annotation', deployment({ annotations: { 'steadyroll.dev/grace-seconds': '90' } }), {}, '60'],
    ['the owner', withGrace(45), { graceSeconds: 100 }, '15'],
    ['the owner, with no sleep', withGrace(40), { preStopSeconds: 0 }, '15'],
    ['the owner, too short', withGrace(39), {}, undefined],
  ])('follows the grace of %s', (_name, object, more, value) => {
    const decision = decided(object, draining({ env: 'WAIT' }, more));
    expect(decision.pod.containers[0].env?.[0].value).toBe(value);
    expect(decision.codes).toContain(value ? 'drain-added' : 'drain-no-room');
  });

  it.each([
    ['drain-arg-unsafe', flag, {}],
    ['drain-arg-unsafe', flag, { command: ['/bin/bash', '-ec'], args: ['run'] }],
    ['drain-arg-unsafe', flag, { args: ['sh', '-c', 'run'] }],
    ['drain-arg-unsafe', flag, { args: ['-c', 'exec run'] }],
    ['drain-arg-unsafe', flag, { args: ['run', '--', 'file'] }],
    ['drain-owner-set', flag, { args: ['--drain', '9s'] }],
    ['drain-owner-set', flag, { args: ['run'], env: [{ name: 'SHUTDOWN_TIMEOUT', value: '9' }] }],
    ['drain-owner-set', { env: 'WAIT' }, { env: [{ name: 'WAIT', valueFrom: {} }] }],
    [
      'drain-owner-set',
      { profile: 'gunicorn' },
      { env: [{ name: 'GUNICORN_CMD_ARGS', value: '--graceful-timeout 9' }] },
    ],
    ['drain-arg-unsafe', { profile: 'gunicorn' }, {}],
    ['drain-arg-unsafe', { profile: 'gunicorn' }, { args: ['celery', '-A', 'shop', 'worker'] }],
    ['drain-shared-env', { env: 'GUNICORN_CMD_ARGS' }, {}],
    ['drain-owner-set', { profile: 'vector' }, withEnv('VECTOR_NO_GRACEFUL_SHUTDOWN_LIMIT', 'true').container],
    ['drain-owner-set', { profile: 'vector' }, { args: ['--no-graceful-shutdown-limit'] }],
    ['drain-owner-set', { profile: 'quarkus' }, withEnv('QUARKUS_SHUTDOWN_DELAY', '20s').container],
    ['drain-owner-set', { profile: 'sidekiq' }, { args: ['-t', '9'] }],
    ['drain-no-room', { env: 'WAIT' }, { livenessProbe: { terminationGracePeriodSeconds: 39 } }],
    ['drain-env-from', { env: 'WAIT' }, { envFrom: [{ configMapRef: { name: 'app' } }] }],
    ['drain-owner-hook', { env: 'WAIT' }, withHook({ httpGet: { port: 80 } }).container],
    ['drain-repeated-env', { env: 'WAIT' }, { env: [{ name: 'A' }, { name: 'B' }, { name: 'A' }] }],
    ['drain-no-container', { env: 'WAIT', containers: ['other'] }, {}],
  ])('is withheld as %s (case %#)', (code, drain, own) => {
    const decision = decided(deployment({ container: own }), draining(drain));
    expect([decision.pod.containers[0].env, decision.pod.containers[0].args]).toEqual([own.env, own.args]);
    expect(decision.codes).toContain(code);
  });

  it.each([
    [flag, { command: ['/server'] }],
    [{ env: 'WAIT' }, { args: ['--shutdown-timeout=$(WAIT)s'] }],
    [flag, { command: ['/sbin/tini', '--'], args: ['server'] }],
    [flag, { args: ['-c', 'config.yaml'] }],
    [{ env: 'WAIT' }, { envFrom: [{ prefix: 'DB_', secretRef: { name: 'db' } }] }],
  ])('by %j is safe beside %j', (drain, own) => {
    expect(decided(deployment({ container: own }), draining(drain)).codes).toContain('drain-added');
  });

  it('goes to the default container, or to those named', () => {
    const object = deployment({ pod: { containers: [proxy(), container()] } });
    const reached = (drain) => decided(object, draining(drain)).pod.containers.map(({ env }) => env !== undefined);
    expect(reached({ env: 'WAIT' })).toEqual([true, false]);
    expect(reached({ env: 'WAIT', containers: ['app', 'proxy'] })).toEqual([true, true]);
    object.spec.template.metadata.annotations = { 'kubectl.kubernetes.io/default-container': 'app' };
    expect(reached({ env: 'WAIT' })).toEqual([false, true]);
  });
});
