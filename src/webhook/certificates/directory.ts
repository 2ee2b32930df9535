import { UserError } from '../../workload/user-error.ts';
import { ensureDevelopmentSet } from './development.ts';
import { type CertificateSource, followPair, type Reporting } from './live-pair.ts';
import { type CertificateFiles, checkPair, FILE_NAMES, readCertificateFiles, type ServingPair } from './pair.ts';

/** Reading by path sees a kubelet's symlink swap, which a watch on the files would miss. */
const POLL_MS = 1000;

interface DirectoryOptions {
  readonly certDir: string;
  readonly hosts: readonly string[];
  readonly inCluster: boolean;
  readonly now: () => Date;
}

function pairFrom({ cert, key, ca }: CertificateFiles): ServingPair {
  if (cert === undefined) throw new Error(`${FILE_NAMES.cert} is missing`);
  if (key === undefined) throw new Error(`${FILE_NAMES.key} is missing`);
  return checkPair(cert, key, ca);
}

function sameFiles(a: CertificateFiles, b: CertificateFiles): boolean {
  return a.cert === b.cert && a.key === b.key && a.ca === b.ca;
}

async function firstPair(options: DirectoryOptions, { log }: Reporting): Promise<ServingPair> {
  const { certDir, hosts, inCluster, now } = options;
  try {
    if (!inCluster && (await ensureDevelopmentSet(certDir, hosts, now()))) {
      log.info({ certDir }, `made development certificates: clients should trust ${FILE_NAMES.ca}`);
    }
    const pair = pairFrom(await readCertificateFiles(certDir));
    if (pair.notAfter <= now())
      log.warn({ certDir, notAfter: pair.notAfter }, 'the certificate has expired: replace it');
    return pair;
  } catch (error) {
    const advice = inCluster
      ? 'Mount a TLS Secret there, or pass --cert-secret.'
      : `Put a matching ${FILE_NAMES.cert} and ${FILE_NAMES.key} there, or name an empty, writable --cert-dir to get a development set.`;
    throw new UserError(`No usable certificate in ${certDir}: ${(error as Error).message}. ${advice}`);
  }
}

export async function startDirectory(options: DirectoryOptions, reporting: Reporting): Promise<CertificateSource> {
  const { certDir, hosts, inCluster, now } = options;
  const first = await firstPair(options, reporting);
  let judged: CertificateFiles | undefined;

  async function look(): Promise<ServingPair | undefined> {
    if (!inCluster && source.current().notAfter <= now()) await ensureDevelopmentSet(certDir, hosts, now());
    const files = await readCertificateFiles(certDir);
    if (judged && sameFiles(files, judged)) return undefined;
    // A swap between two of the reads gives a mixed set, which is no fault to report.
    if (!sameFiles(files, await readCertificateFiles(certDir))) return undefined;
    judged = files;
    try {
      const pair = pairFrom(files);
      if (pair.notAfter <= now() && source.current().notAfter > now())
        throw new Error('the new certificate has expired');
      return pair;
    } catch (error) {
      throw new Error(`${certDir}: ${(error as Error).message}`);
    }
  }

  const source = followPair(first, look, POLL_MS, reporting);
  return source;
}
