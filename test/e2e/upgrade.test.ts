/** This build in place of each earlier release. What must keep working is read off the built release, never listed here. */
import { describe } from 'vitest';
import { builtRelease, RELEASES } from '../support/releases.ts';
import { describeWith } from '../support/suite.ts';
import { changedDefaults } from './upgrade/changed-defaults.ts';
import { interfaces } from './upgrade/interfaces.ts';
import { liveObjects } from './upgrade/live-objects.ts';

for (const commit of RELEASES) {
  describeWith(['releases', 'control-plane', 'helm3', 'helm4', 'node24'], `an upgrade from ${commit}`, () => {
    const release = () => builtRelease(commit);
    describe('what users have written against it', () => interfaces(release));
    describe('what it has written into a cluster', () => liveObjects(release));
  });
}

describeWith(['releases', 'control-plane', 'helm3', 'helm4'], 'the defaults that have changed since 8785b6a', () =>
  changedDefaults(() => builtRelease('8785b6a')),
);
