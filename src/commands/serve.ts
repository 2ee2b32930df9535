import type { Command } from 'commander';
import { DEFAULT_LIFETIMES } from '../webhook/certificates/timing.ts';
import { FACTS_INTERVAL_SECONDS, SHUTDOWN_DELAY_SECONDS } from '../webhook/server/limits.ts';
import type { ServerFlags } from '../webhook/server/serve.ts';
import { UserError } from '../workload/user-error.ts';
import {
  addFactFlags,
  addLogLevel,
  type FactFlags,
  factsFromFlags,
  numberFrom,
  portNumber,
  refuseEmptyFlags,
} from './flags.ts';

type ServeFlags = ServerFlags & FactFlags & { readonly shutdownDelay: number };

const EXAMPLES = `
Examples:
  steadyroll serve                                  the built-in policy, on https://127.0.0.1:8443
  steadyroll serve --policy policy.yaml --kubeconfig ~/.kube/config --dry-run`;

const CERT_SECRET_FLAGS = ['service', 'webhookConfiguration', 'namespace', 'certLifetime', 'caLifetime'];
const HOUR_SECONDS = 3600;

export function registerServe(program: Command): void {
  const command = program
    .command('serve')
    .description('Run the admission webhook.')
    .option('--policy <file>', 'the policy, reloaded when it changes (default: the built-in one)')
    .option('--host <address>', 'the address to listen on, for both ports', '127.0.0.1')
    .option('--port <port>', 'the TLS port for reviews; 0 picks a free one', portNumber, 8443)
    .option('--metrics-port <port>', 'the HTTP port for health and metrics', portNumber, 9090)
    .option(
      '--cert-dir <folder>',
      'holds tls.crt, tls.key and ca.crt; outside a cluster, they are generated if missing',
      'certs',
    )
    .option('--cert-secret <name>', 'make and renew the certificates in this Secret, in place of --cert-dir')
    .option('--service <name>', 'with --cert-secret: the Service that the certificate is for')
    .option(
      '--webhook-configuration <name>',
      'with --cert-secret: the MutatingWebhookConfiguration to write caBundle to',
    )
    .option('--namespace <name>', "with --cert-secret: the namespace of Secret and Service (default: the pod's)")
    .option(
      '--cert-lifetime <duration>',
      'with --cert-secret: how long the serving certificate lasts',
      DEFAULT_LIFETIMES.cert,
    )
    .option(
      '--ca-lifetime <duration>',
      'with --cert-secret: how long the CA lasts; both are renewed half way',
      DEFAULT_LIFETIMES.ca,
    )
    .option('--kubeconfig <file>', 'the cluster to read facts from (default: in-cluster credentials, or none)')
    .option('--dry-run', 'add nothing: every route behaves as /audit', false)
    .option(
      '--facts-interval <seconds>',
      'how often to read the Kubernetes version, nodes and schemas',
      numberFrom(1, HOUR_SECONDS),
      FACTS_INTERVAL_SECONDS,
    )
    .option(
      '--shutdown-delay <seconds>',
      'how long to keep accepting calls after SIGTERM',
      numberFrom(0, HOUR_SECONDS),
      SHUTDOWN_DELAY_SECONDS,
    );
  addFactFlags(addLogLevel(command)).addHelpText('after', EXAMPLES).action(run);
}

/** A flag that would be ignored, or read as something else, is refused. */
function checkFlags(flags: ServeFlags, command: Command): void {
  refuseEmptyFlags(command);
  const stray = command.options.find((option) => {
    const key = option.attributeName();
    return CERT_SECRET_FLAGS.includes(key) && command.getOptionValueSource(key) === 'cli';
  });
  if (stray && flags.certSecret === undefined) throw new UserError(`${stray.long} works only with --cert-secret.`);
  // Throws for a bad version, before any cluster is contacted.
  factsFromFlags(flags);
}

async function run(flags: ServeFlags, command: Command): Promise<void> {
  checkFlags(flags, command);
  const stop = new Promise<number>((resolve) => {
    process.on('SIGTERM', () => resolve(flags.shutdownDelay));
    // Ctrl-C comes from a person, who wants no delay. `npm start` passes it on a second time.
    process.on('SIGINT', () => resolve(0));
  });
  const { serve } = await import('../webhook/server/serve.ts');
  const { readPolicyFile } = await import('./policy-file.ts');
  try {
    await serve({ ...flags, stop, readPolicy: readPolicyFile, adjustFacts: (facts) => factsFromFlags(flags, facts) });
  } finally {
    // After a failed start, or a stop in the middle of one, something may still be retrying.
    setImmediate(() => process.exit());
  }
}
