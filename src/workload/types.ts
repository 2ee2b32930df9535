/** Typed views of the few Kubernetes fields that steadyroll reads. Real objects hold more, and all of it survives. */

/** In a file, any section may be present and empty. */
export type Optional<T> = T | null | undefined;

export type StringMap = Readonly<Record<string, string>>;
export type IntOrPercent = number | string;

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
}

export interface FieldSet {
  readonly [segment: string]: FieldSet;
}

export interface ManagedFieldsEntry {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly time?: string;
  readonly fieldsV1?: FieldSet;
}

export interface Metadata {
  readonly name?: string;
  readonly generateName?: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly labels?: Optional<StringMap>;
  readonly annotations?: Optional<StringMap>;
  readonly ownerReferences?: Optional<readonly OwnerReference[]>;
  readonly managedFields?: Optional<readonly ManagedFieldsEntry[]>;
  readonly creationTimestamp?: Optional<string>;
  readonly deletionTimestamp?: Optional<string>;
  readonly finalizers?: readonly string[];
  readonly deletionGracePeriodSeconds?: number;
}

export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata?: Optional<Metadata>;
  readonly [key: string]: unknown;
}

export interface SelectorRequirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: Optional<readonly string[]>;
}

export interface LabelSelector {
  readonly matchLabels?: Optional<StringMap>;
  readonly matchExpressions?: Optional<readonly SelectorRequirement[]>;
}

export interface Condition {
  readonly type?: string;
  readonly status?: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}
