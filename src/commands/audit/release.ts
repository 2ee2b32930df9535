import type { KubeObject } from '../../workload/types.ts';

/** Helm annotates what it installs. What it only renders, as for Argo CD, has just the labels that charts set by convention. */
export function helmReleaseOf({ metadata }: Pick<KubeObject, 'metadata'>): string | undefined {
  const labels = metadata?.labels ?? {};
  const isOfChart =
    !!labels['helm.sh/chart'] || [labels['app.kubernetes.io/managed-by'], labels.heritage].includes('Helm');
  const labelled = isOfChart ? (labels['app.kubernetes.io/instance'] ?? labels.release) : undefined;
  const name = metadata?.annotations?.['meta.helm.sh/release-name'] ?? labelled;
  return name ? String(name) : undefined;
}
