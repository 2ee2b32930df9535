import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { Packer } from '../../../src/guard/packer.ts';

const annotated = (note) => ({ kind: 'Deployment', metadata: { name: 'web', annotations: { note } } });

it.each([
  ['a small one', annotated('größe 大')],
  ['one that is too large to keep', annotated(randomBytes(100_000).toString('hex'))],
])('gives back each object as it was, where the first is %s', (_what, first) => {
  const packer = new Packer();
  packer.pack(first);
  const objects = [annotated(''), annotated('größe 大'), annotated(randomBytes(9000).toString('hex'))];
  expect(objects.map((each) => packer.pack(each)).map((packed) => packer.unpack(packed))).toEqual(objects);
});

it('keeps no very large object', () => {
  expect(new Packer().pack(annotated(randomBytes(100_000).toString('hex')))).toBeUndefined();
});
