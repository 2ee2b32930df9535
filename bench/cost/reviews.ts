/** Real reviews: the bytes that the API server sends while workloads are applied, applied again, and then changed. */
import { once } from 'node:events';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import {
  admissionSettled,
  corpusObjects,
  createNamespace,
  freePort,
  type KubeObject,
  podSpecOf,
  registerWebhook,
  WORKLOAD_RULE,
  webhookConfiguration,
} from '../../test/support/index.ts';
import type { Rig } from './rig.ts';
import { median, note } from './table.ts';

export const WRITES = ['CREATE', 'unchanged UPDATE', 'changed UPDATE'] as const;
export type Write = (typeof WRITES)[number];

export interface Reviews {
  /** The manifests that the API server accepted. Each list of bodies has one for each. */
  readonly manifests: readonly KubeObject[];
  readonly bodies: Readonly<Record<Write, readonly Buffer[]>>;
  readonly namespace: string;
}

export const allBodies = ({ bodies }: Reviews): Buffer[] => WRITES.flatMap((write) => bodies[write]);

const captured = new WeakMap<Rig, Promise<Reviews>>();

/** The corpus is captured once, by the first row that needs it. */
export function corpusReviews(rig: Rig): Promise<Reviews> {
  const reviews = captured.get(rig) ?? captureCorpus(rig);
  captured.set(rig, reviews);
  return reviews;
}

async function captureCorpus(rig: Rig): Promise<Reviews> {
  const manifests = corpusObjects().map(({ object }) => object);
  const reviews = await capture(rig, manifests);
  const sizes = WRITES.map((write) => `${write} ${median(reviews.bodies[write].map(({ length }) => length))}`);
  note(`captured ${reviews.manifests.length} of ${manifests.length} workloads; median bytes: ${sizes.join(', ')}`);
  return reviews;
}

/** steadyroll runs behind the recorder, so the old object of an UPDATE carries its values and records. */
export async function capture(rig: Rig, manifests: readonly KubeObject[]): Promise<Reviews> {
  const { plane } = rig;
  const steadyroll = await rig.steadyroll();
  const unregister = await registerWebhook(plane, {
    url: `https://127.0.0.1:${steadyroll.port}`,
    ca: rig.certificate('ca.crt'),
  });
  const namespace = await createNamespace(plane, 'enforce');
  const recorder = await startRecorder(rig);
  const accepted: KubeObject[] = [];
  const bodies: Record<Write, Buffer[]> = { CREATE: [], 'unchanged UPDATE': [], 'changed UPDATE': [] };
  for (const [index, original] of manifests.entries()) {
    // Projects reuse names.
    const manifest = placed(original, namespace, `${original.metadata.name}-${index}`);
    if (!(await plane.api.tryApply(manifest)).ok) continue;
    accepted.push(manifest);
    bodies.CREATE.push(recorder.take());
    await plane.api.apply(manifest);
    bodies['unchanged UPDATE'].push(recorder.take());
    await plane.api.apply(withNewImage(manifest));
    bodies['changed UPDATE'].push(recorder.take());
  }
  await recorder.stop();
  await unregister();
  await steadyroll.stop();
  return { manifests: accepted, bodies, namespace };
}

export function placed(manifest: KubeObject, namespace: string, name = manifest.metadata.name): KubeObject {
  return { ...manifest, metadata: { ...manifest.metadata, namespace, name } };
}

function withNewImage(manifest: KubeObject): KubeObject {
  const changed = structuredClone(manifest);
  podSpecOf(changed).containers[0].image = 'example.com/next:2';
  return changed;
}

/** A webhook that changes nothing. Its name sorts first, so it is shown what steadyroll is shown. */
async function startRecorder(rig: Rig) {
  let last: Buffer | undefined;
  const pair = { key: rig.certificate('tls.key'), cert: rig.certificate('tls.crt') };
  const server = createServer(pair, async (request, response) => {
    last = await buffer(request);
    const { apiVersion, kind, request: review } = JSON.parse(last.toString());
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const configuration = hookConfiguration(rig, 'recorder', `https://127.0.0.1:${port}/`);
  await rig.plane.api.create(configuration);
  await admissionSettled(rig.plane);
  return {
    take(): Buffer {
      const body = last;
      if (!body) throw new Error('The API server accepted a write without calling the recorder.');
      last = undefined;
      return body;
    },
    async stop(): Promise<void> {
      await rig.plane.api.delete(configuration);
      server.close().closeAllConnections();
    },
  };
}

export function hookConfiguration(rig: Rig, name: string, url: string, settings: KubeObject = {}): KubeObject {
  const clientConfig = { url, caBundle: Buffer.from(rig.certificate('ca.crt')).toString('base64') };
  const entry = { name: `${name}.example.com`, clientConfig, rules: [WORKLOAD_RULE], failurePolicy: 'Fail' };
  return webhookConfiguration(name, [{ ...entry, ...settings }]);
}
