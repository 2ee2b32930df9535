/** Objects that stand for workloads which only another tool can show, such as a HelmRelease. */
import { basename, resolve, sep } from 'node:path';
import { getIn, listAt } from '../workload/json.ts';
import type { KubeObject } from '../workload/types.ts';
import { excerpt } from '../workload/wording.ts';
import { findUpwards, KUSTOMIZATION_FILES, typeOf } from './kustomize/tree.ts';
import type { Problem } from './manifest.ts';
import { type ManifestFile, STDIN_NAME } from './read.ts';

interface StandInType {
  /** One of these fields says where the workloads come from. Without any, the object is a patch to another, or has none. */
  readonly needs: readonly string[];
  /** Or else it has an entry in one of these lists that is fetched from elsewhere. */
  readonly fetches?: readonly string[];
  /** The field that names a folder. Where that folder is in the input, nothing is hidden. */
  readonly folder?: string;
}

const TYPES = new Map<string, StandInType>([
  ['helm.toolkit.fluxcd.io HelmRelease', { needs: ['spec.chart.spec.chart', 'spec.chartRef.name'] }],
  ['helm.cattle.io HelmChart', { needs: ['spec.chart', 'spec.chartContent'] }],
  ['helm.crossplane.io Release', { needs: ['spec.forProvider.chart'] }],
  ['kustomize.toolkit.fluxcd.io Kustomization', { needs: ['spec.sourceRef'], folder: 'spec.path' }],
  [
    'argoproj.io Application',
    { needs: ['spec.source', 'spec.sources', 'spec.sourceHydrator'], folder: 'spec.source.path' },
  ],
  ['argoproj.io ApplicationSet', { needs: ['spec.generators'] }],
  ['kustomize.config.k8s.io Kustomization', { needs: ['helmCharts'], fetches: ['resources', 'bases', 'components'] }],
]);

const ADVICE = 'Render them, as with `helm template` or `kustomize build`, and pipe the result to `steadyroll audit`';
const KUSTOMIZATION = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization' };
const REMOTE = /^(?:[a-z]+:\/\/|git@|git::|github\.com\/)/;

const valueAt = (object: KubeObject, path: string): unknown => getIn(object, path.split('.'));

function textAt(object: KubeObject, path: string | undefined): string | undefined {
  const value = path && valueAt(object, path);
  return typeof value === 'string' ? value : undefined;
}

const hidesWorkloads = ({ needs, fetches = [] }: StandInType, object: KubeObject): boolean =>
  needs.some((path) => valueAt(object, path)) ||
  fetches.some((key) => listAt(object, [key]).some((entry) => typeof entry === 'string' && REMOTE.test(entry)));

/** The folder that an object names may come later in the input, so all of it is added first. */
export class StandIns {
  readonly #found: { readonly problem: Problem; readonly file: string; readonly folder: string | undefined }[] = [];
  readonly #files: string[] = [];

  add({ name: file, objects, documents }: ManifestFile): void {
    if (file !== STDIN_NAME) this.#files.push(resolve(file));
    // kustomize goes by the file's name, and asks for no kind.
    const isBare = objects.length === 0 && KUSTOMIZATION_FILES.includes(basename(file));
    const bare = { line: 1, object: { ...Object(documents[0]?.root.value), ...KUSTOMIZATION } };
    for (const { object, line } of isBare ? [bare] : objects) {
      const type = TYPES.get(typeOf(object));
      if (!type || !hidesWorkloads(type, object)) continue;
      const subject = [object.kind, textAt(object, 'metadata.name')].filter(Boolean).join('/');
      const message = `${excerpt(subject, 100)} stands for workloads that are not in the input. ${ADVICE}`;
      this.#found.push({ problem: { file, line, message }, file, folder: textAt(object, type.folder) });
    }
  }

  /** One for each object whose workloads are not in the input. */
  unseen(): Problem[] {
    return this.#found.filter(({ file, folder }) => !this.#hasFolder(file, folder)).map(({ problem }) => problem);
  }

  /** The top of a repository does not count: it may as well be another's. Nor does a chart. */
  #hasFolder(file: string, path: string | undefined): boolean {
    const folder = file !== STDIN_NAME && path && /[^./]/.test(path) && findUpwards(resolve(file), path);
    if (!folder || this.#files.includes(resolve(folder, 'Chart.yaml'))) return false;
    const prefix = resolve(folder) + sep;
    return this.#files.some((each) => each.startsWith(prefix));
  }
}
