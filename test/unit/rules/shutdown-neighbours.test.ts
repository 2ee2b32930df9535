/** The shutdown rule among real programs, meshes and probes. */
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { budgetLines } from '../../../src/commands/explain/text.ts';
import { partsOf } from '../../../src/report/shutdown-phases.ts';
import { drainInjection } from '../../../src/rules/shutdown/drain.ts';
import { DRAIN_PROFILES } from '../../../src/rules/shutdown/drain-profiles.ts';
import { readOwnerDrain } from '../../../src/rules/shutdown/owner-drain.ts';
import { SHUTDOWN_DEFAULTS } from '../../../src/rules/shutdown/settings.ts';
import { expectedSidecars } from '../../../src/rules/shutdown/sidecars.ts';
import { RECORD_ANNOTATION } from '../../../src/workload/names.ts';
import { admitted, decided, withDefaults } from '../../support/decisions.ts';
import { container, daemonSet, deployment, statefulSet } from '../../support/workloads.ts';

const env = (name, value) => ({ env: [{ name, value }] });
const args = (line) => ({ args: line.split(' ') });
const script = (text) => ({ command: ['sh', '-c', text] });
const running = (own, grace?) => deployment({ container: own, pod: { terminationGracePeriodSeconds: grace } });
const timings = ({ pod }) => [pod.containers[0].lifecycle?.preStop?.sleep?.seconds, pod.terminationGracePeriodSeconds];
const warnings = ({ findings }) => findings.filter(({ level }) => level !== 'info').map(({ code }) => code);
const traefik = (entryPoint, key, seconds) => `--entryPoints.${entryPoint}.transport.lifeCycle.${key}=${seconds}s`;
const TRAEFIK = { args: [traefik('web', 'requestAcceptGraceTimeout', 30), traefik('web', 'graceTimeOut', 28)] };
const probe = (seconds, name = 'livenessProbe') => ({ [name]: { terminationGracePeriodSeconds: seconds } });

describe('what is a SIGTERM budget', () => {
  it.each([
    [TRAEFIK, 58],
    [{ args: [...TRAEFIK.args, traefik('metrics', 'graceTimeOut', 40)] }, 58],
    [env('TUNNEL_GRACE_PERIOD', '30s'), 30],
    [env('SPRING_APPLICATION_JSON', '{"spring":{"lifecycle":{"timeout-per-shutdown-phase": "45s"}}}'), 45],
    [env('SPRING_APPLICATION_JSON', '{"spring.lifecycle.timeoutPerShutdownPhase":45000}'), 45],
    [env('JAVA_OPTS_APPEND', '-Dquarkus.shutdown.timeout=20 -Dquarkus.shutdown.delay=15'), 35],
    [env('MICRONAUT_LIFECYCLE_GRACEFUL_SHUTDOWN_GRACE_PERIOD', '7m'), 420],
    [args('--min-sigterm-delay=10s --max-sigterm-delay=30s'), 40],
    [args('/nginx-ingress-controller --shutdown-grace-period=20 --post-shutdown-grace-period=10'), 30],
    [args('run --shutdown-wait-period=10 --shutdown-grace-period=20'), 30],
    [args('--grpc-grace-period=2m'), 120],
    [env('SHUTDOWN_TIMEOUT_MINUTES', '2'), 120],
    [args('--drain-timeout-min=2'), 120],
    [args('--min-shutdown-timeout=2'), 2],
    [env('DRAIN_TIMEOUT_HOURS', '0.05'), 180],
    [script('PORT=80 SHUTDOWN_TIMEOUT=60 exec app'), 60],
    [args('env TUNNEL_GRACE_PERIOD=45s cloudflared'), 45],
    [args('wait-for-it db:5432 -t 300 -- bundle exec sidekiq -t 40 -q sidekiq'), 40],
    [script('bundle exec sidekiq \\\n  -t 40'), 40],
  ])('%j takes %i s', (own, seconds) => {
    expect(decided(running(own)).timeline.drain).toBe(seconds);
  });

  it.each([
    args('-validation.create-grace-period=10m'),
    args('-compactor.deletion-grace-period=2h -store.max-grace-timeout=5m'),
    args('envoy --drain-time-s 600 --parent-shutdown-time-s 900'),
    args('pilot-agent proxy --drainDuration 45s --parentShutdownDuration 1m0s'),
    args('wait-for-it -t 300 -- sidekiq'),
    script('cd /srv/sidekiq && timeout -t 300 ./migrate; exec sidekiq'),
    script('kubectl delete pod old --grace-period=200; exec server'),
    script('echo shutdown_timeout 200; exec server'),
    args('/usr/bin/kured --drain-timeout=4m'),
    args('--pod-eviction-grace-period=4m --machine-drain-timeout=2m --long-term-timeout=3m'),
    args('/nginx-ingress-controller --shutdown-grace-period=0'),
    env('ARGOCD_REPO_ERROR_GRACE_PERIOD_SECONDS', '180'),
    env('KONG_NGINX_MAIN_WORKER_SHUTDOWN_TIMEOUT', '0'),
  ])('%j sets no deadline', (own) => {
    for (const grace of [undefined, 30]) {
      const decision = decided(running(own, grace));
      expect([timings(decision), warnings(decision)]).toEqual([[grace ? undefined : 5, grace ?? 35], []]);
    }
  });

  it('believes a long guess only where a grace or the policy backs it', () => {
    const own = env('SHUTDOWN_TIMEOUT', '9m');
    const doubted = decided(running(own));
    expect([timings(doubted), warnings(doubted)]).toEqual([[5, 35], []]);
    expect(doubted.codes).toContain('drain-doubtful');
    expect(decided(running(own, 600)).timeline.drain).toBe(540);
    const settings = { shutdown: { drain: { env: 'SHUTDOWN_TIMEOUT' } } };
    expect(timings(decided(running(own), { settings }))).toEqual([5, 570]);
    expect(timings(decided(running(args('--shutdown-delay=5m --shutdown-timeout=5m'))))).toEqual([5, 35]);
  });

  it('keeps room for a known drain beside one that cannot be read', () => {
    const own = { ...args('--graceful-timeout=90'), ...env('SHUTDOWN_TIMEOUT', '$(LIMIT)') };
    expect(timings(decided(running(own)))).toEqual([5, 120]);
  });

  it('warns of a timeout of 0', () => {
    expect(warnings(decided(running(args('--shutdown-drain-timeout=0s'))))).toEqual(['drain-zero']);
  });

  it.each(Object.entries(DRAIN_PROFILES))(
    "knows each of %s's own settings at any length",
    (profile, { pass, flags }) => {
      const { name, value } = drainInjection(pass, 'app', 400);
      const unit = profile === 'spring-boot' ? 's' : '';
      const written = [
        name ? env(name, value) : args(`${profile} ${value}`),
        ...flags.map((flag) => args(`${profile} ${flag}=400${unit}`)),
      ];
      for (const own of written)
        expect(readOwnerDrain(container(own), { profile })?.seconds, JSON.stringify(own)).toBe(400);
    },
  );

  it('reads any text without a throw, and gives up past its limit', () => {
    const word = fc.constantFrom(
      '-t',
      '--',
      'sidekiq',
      'kubectl',
      '--drain-timeout',
      '=',
      '"',
      ';',
      '0',
      '1e9',
      '\\',
      '\n',
      ' ',
    );
    const text = fc.array(fc.oneof(word, fc.string())).map((parts) => parts.join(''));
    const drain = fc.constantFrom(undefined, { profile: 'sidekiq' }, { arg: '-(+[{seconds}' }, { env: 'WAIT' });
    fc.assert(
      fc.property(fc.array(text), text, text, drain, (words, name, value, setting) => {
        const found = readOwnerDrain(
          container({
            args: words,
            env: [
              { name, value },
              { name: 'A_OPTS', value },
            ],
          }),
          setting,
        );
        expect(found?.seconds ?? 0).toBeGreaterThanOrEqual(0);
      }),
      { seed: 7, numRuns: 500 },
    );
    const flood = decided(running({ args: Array(150_000).fill('--drain-timeout=1') }));
    expect(timings(flood)).toEqual([5, 35]);
  });
});

describe('under a written grace', () => {
  it.each([
    [args('--shutdown-drain-timeout=65s'), 75, undefined],
    [args('--shutdown-drain-timeout=65s'), 79, undefined],
    [args('--shutdown-drain-timeout=65s'), 80, 5],
    [TRAEFIK, 60, undefined],
    [TRAEFIK, 73, 5],
    [env('TUNNEL_GRACE_PERIOD', '30s'), 30, undefined],
    [probe(5), undefined, undefined],
    [probe(5, 'startupProbe'), 60, undefined],
    [{ ...probe(40), ...args('--shutdown-timeout=30s') }, 90, undefined],
    [{ ...probe(30), ...args('--shutdown-timeout=15s') }, 60, 5],
  ])('%j and a grace of %s give a sleep of %s', (own, grace, sleep) => {
    const decision = decided(running(own, grace));
    expect(timings(decision)).toEqual([sleep, grace]);
    expect(warnings(decision)).toEqual(sleep ? [] : ['sleep-no-room']);
    expect(partsOf(decision.timeline).reduce((sum, { seconds }) => sum + seconds, 0)).toBe(grace ?? 30);
  });

  it("passes a drain that fits a probe's grace, and the program's own limit", () => {
    const passed = (object, drain) => decided(object, { settings: { shutdown: { drain } } });
    expect(passed(running(probe(50)), { env: 'WAIT' }).timeline).toMatchObject({ grace: 60, drain: 20 });
    expect(timings(passed(running(probe(5)), { env: 'WAIT' }))).toEqual([undefined, undefined]);
    expect(passed(running({}, 3600), { profile: 'granian' }).pod.containers[0].env[0].value).toBe('1800');
  });

  it.each([
    [args('--shutdown-drain-timeout=65s'), 75, ['grace 75', 'stop 10', 'drain 65']],
    [args('--shutdown-drain-timeout=65s'), 120, ['grace 120', 'sleep 5', 'stop 10', 'drain 65', 'margin 40']],
    [args('--shutdown-drain-timeout=65s'), 30, ['grace 30', 'drain 30']],
    [{}, 30, ['grace 30', 'exit 30']],
  ])('explain splits %j and %i into parts that add up', (own, grace, parts) => {
    const lines = budgetLines(decided(running(own, grace)).timeline, SHUTDOWN_DEFAULTS);
    expect(lines.flatMap((line) => /^ +([a-z]+) +(\d+)s/.exec(line)?.slice(1).join(' ') ?? [])).toEqual(parts);
  });
});

describe('hazard inPlace', () => {
  const hostPort = { container: { ports: [{ containerPort: 80, hostPort: 80 }] } };
  const rolls = (rollingUpdate, key = 'strategy') => ({ spec: { [key]: { rollingUpdate } } });
  it.each([
    ['a DaemonSet that gets our surge', daemonSet(), true],
    [
      "a DaemonSet with the owner's surge",
      daemonSet(rolls({ maxSurge: '10%', maxUnavailable: 0 }, 'updateStrategy')),
      true,
    ],
    ['a DaemonSet with a hazard', daemonSet(hostPort), false],
    ['that, allowed', daemonSet({ ...hostPort, annotations: { 'steadyroll.dev/allow': 'inPlace' } }), true],
    ['a DaemonSet that skips surge', daemonSet({ annotations: { 'steadyroll.dev/skip': 'surge' } }), false],
    ["a DaemonSet with the owner's maxUnavailable", daemonSet(rolls({ maxUnavailable: 2 }, 'updateStrategy')), false],
    ['a DaemonSet under OnDelete', daemonSet({ spec: { updateStrategy: { type: 'OnDelete' } } }), false],
    ['a StatefulSet of one', statefulSet({ replicas: 1 }), false],
    ['a StatefulSet of two', statefulSet(), true],
    ['a Deployment of one', deployment({ replicas: 1, ...hostPort }), true],
    ['a Deployment of one with no surge', deployment({ replicas: 1, ...rolls({ maxSurge: '0%' }) }), false],
    ['a Deployment of two with no surge', deployment(rolls({ maxSurge: 0 })), true],
  ])('%s', (_name, object, sleeps) => {
    expect(timings(decided(object))).toEqual(sleeps ? [5, 35] : [undefined, undefined]);
    expect(admitted(withDefaults(object)).codes).toContain(sleeps ? 'sleep-added' : 'sleep-in-place');
  });
});

describe('sleep-seconds', () => {
  it.each([
    ['40', undefined, {}, [40, 70], 0],
    ['0', undefined, {}, [undefined, undefined], 0],
    ['0', '40', {}, [undefined, 40], 0],
    ['40', '80', {}, [40, 80], 0],
    ['40', '79', {}, [40, 70], 1],
    ['40', undefined, { graceSeconds: 60 }, [5, 60], 1],
    ['40', '90', { graceSeconds: 60 }, [40, 90], 0],
    ['560', undefined, {}, [560, 590], 0],
    ...['561', '-1', '1.5', '40s', ''].map((text) => [text, undefined, {}, [5, 35], 1]),
  ])('%j with grace-seconds %s under %j', (sleep, grace, shutdown, expected, problems) => {
    const annotations = { 'steadyroll.dev/sleep-seconds': sleep, 'steadyroll.dev/grace-seconds': grace };
    const decision = decided(deployment({ annotations }), { settings: { shutdown } });
    expect(timings(decision)).toEqual(expected);
    expect(warnings(decision)).toEqual(Array(problems).fill('annotation-invalid'));
  });
});

describe('sidecars that the Pod will get', () => {
  const LINKERD_WAIT = 'config.alpha.linkerd.io/proxy-wait-before-exit-seconds';
  const ISTIO = { 'sidecar.istio.io/inject': 'true' };
  const DAPR = { 'dapr.io/enabled': 'true' };
  function meshed(annotations, options?) {
    const object = deployment(options);
    object.spec.template.metadata.annotations = annotations;
    return object;
  }

  it.each([
    [{ [LINKERD_WAIT]: '40' }, 50],
    [{ [LINKERD_WAIT]: '40', 'linkerd.io/inject': 'disabled' }, 35],
    [{ [LINKERD_WAIT]: '40', 'linkerd.io/inject': '$MESH' }, 50],
    [{ [LINKERD_WAIT]: 'soon' }, 35],
    [{ 'proxy.istio.io/config': '{"terminationDrainDuration": "1m"}' }, 70],
    [{ ...ISTIO, 'proxy.istio.io/config': 'proxyMetadata:\n  EXIT_ON_ZERO_ACTIVE_CONNECTIONS: "true"' }, 35],
    [{ ...ISTIO, 'sidecar.istio.io/nativeSidecar': 'true' }, 35],
    [{ 'sidecar.istio.io/inject': 'false' }, 35],
    [{ ...DAPR, 'dapr.io/block-shutdown-duration': '45s' }, 55],
    [{ 'consul.hashicorp.com/connect-inject': 'true' }, 35],
    [{ 'kuma.io/sidecar-drain-time': '60s' }, 70],
  ])('%j gives a grace of %i', (annotations, grace) => {
    const decision = decided(meshed(annotations));
    expect([timings(decision), warnings(decision)]).toEqual([[5, grace], []]);
  });

  it('warns where a written grace kills the sidecar', () => {
    const decision = decided(meshed({ [LINKERD_WAIT]: '40' }, { pod: { terminationGracePeriodSeconds: 30 } }));
    expect(warnings(decision)).toEqual(['timings-contradict']);
  });

  it.each([[ISTIO], [DAPR], [{ 'linkerd.io/inject': 'enabled' }]])('%j gets a remedy that works', (annotations) => {
    const { message } = decided(meshed(annotations)).findings.find(({ code }) => code === 'sidecar-leaves-early');
    const [, key, value] = /annotation (\S+): "(.+)"$/.exec(message);
    const mended = decided(meshed({ ...annotations, [key]: value }));
    expect([timings(mended), warnings(mended)]).toEqual([[5, 35], []]);
    expect(warnings(decided(meshed(annotations), { settings: { target: 'pod' } }))).toEqual([]);
  });

  it('warns in a namespace that injects', () => {
    const facts = { assumedNamespaceLabels: { 'istio-injection': 'enabled' } };
    expect(warnings(decided(deployment(), { facts }))).toEqual(['sidecar-leaves-early']);
  });

  it("follows the namespace's labels, unless the pod opts out", () => {
    const meshes = (annotations) =>
      expectedSidecars(meshed(annotations).spec.template, { 'istio-injection': 'enabled' }).map(({ mesh }) => mesh);
    expect([meshes({}), meshes({ 'sidecar.istio.io/inject': 'false' })]).toEqual([['Istio'], []]);
  });

  it.each([
    [['linkerd-proxy', 'app'], { env: 'WAIT' }, ['app']],
    [['oauth2-proxy', 'app'], { profile: 'spring-boot' }, ['app']],
    [['istio-proxy'], { env: 'WAIT' }, ['istio-proxy']],
    [['istio-proxy', 'daprd'], { env: 'WAIT' }, []],
    [['app', 'cloud-sql-proxy'], { profile: 'cloud-sql-proxy' }, ['cloud-sql-proxy']],
  ])('among %j the drain %j goes to %j', (names, drain, reached) => {
    const containers = names.map((name) => container({ name, image: `example.com/${name}:1` }));
    const { pod } = decided(deployment({ pod: { containers } }), { settings: { shutdown: { drain } } });
    expect(pod.containers.filter((each) => each.env).map(({ name }) => name)).toEqual(reached);
  });
});

describe("a profile's flag", () => {
  const exporter = { name: 'exporter', args: ['--target=gunicorn:8000'] };
  it.each([
    [[exporter, args('gunicorn app:main')], ['app']],
    [[exporter, { command: ['/venv/bin/gunicorn'] }], ['app']],
    [[exporter, { name: 'gunicorn', ...args('app:main') }], ['gunicorn']],
    [[exporter, args('app:main')], []],
    [[{ name: 'cloud-sql-proxy', args: ['--port=5432'] }, args('app:main')], ['app']],
    [[{ command: ['/entrypoint.sh'] }], []],
    [[{ command: ['/entrypoint.sh'], ...args('gunicorn app:main') }], ['app']],
  ])('among %j goes to %j', (parts, reached) => {
    const object = deployment({ pod: { containers: parts.map((own) => container(own)) } });
    const { pod } = decided(object, { settings: { shutdown: { drain: { profile: 'gunicorn' } } } });
    const flagged = pod.containers.filter((each) => each.args?.includes('--graceful-timeout=30'));
    expect(flagged.map(({ name }) => name)).toEqual(reached);
  });
});

describe('a stored drain withdraws under a policy that no longer passes it', () => {
  it.each([
    { field: 'env', container: 'app', name: 'GUNICORN_CMD_ARGS', value: '--graceful-timeout=30' },
    { field: 'env', container: 'app', name: 'PARENT_SHUTDOWN_TIME', value: '30' },
    { field: 'arg', container: 'app', value: '--create-grace-period=30s' },
    ...Object.values(DRAIN_PROFILES).map(({ pass }) => drainInjection(pass, 'app', 30)),
  ])('%j', (ours) => {
    const object = withDefaults(running(ours.name ? env(ours.name, ours.value) : { args: [ours.value] }));
    const record = { [RECORD_ANNOTATION]: JSON.stringify({ v: 1, set: [ours] }) };
    object.spec.template.metadata.annotations = record;
    expect(decided(object, { source: 'live', mode: 'withdraw' }).pod.containers).toEqual([container()]);
  });
});
