import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { it } from 'node:test';
import { gunzipSync } from 'node:zlib';

import richText from 'rich-text';

import { assertConverged, textOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';

const FOLDER = new URL('../../../shared/traces/', import.meta.url);
const OPS_IN_FLIGHT = 200;

/** One op for each transaction. The traces count code points, and ops count UTF-16 units. */
function opsOf({ startContent, txns }) {
  const characters = [...startContent];
  const unitsOf = (some) => some.reduce((sum, character) => sum + character.length, 0);
  const hasPairs = /[\ud800-\udbff]/.test(JSON.stringify([startContent, txns]));
  return txns.map(({ patches }) =>
    patches.reduce((op, [position, deletedCount, inserted]) => {
      const index = hasPairs ? unitsOf(characters.slice(0, position)) : position;
      const deleted = characters.splice(position, deletedCount, ...inserted);
      return op.compose(new richText.Delta().retain(index).delete(unitsOf(deleted)).insert(inserted));
    }, new richText.Delta()),
  );
}

const skip = !existsSync(FOLDER) && 'the folder ../shared/traces is absent';

describeWithCluster('real editing traces', { skip }, (cluster) => {
  const names = skip ? [] : readdirSync(FOLDER).filter((name) => name.endsWith('.json.gz'));

  it('are there to replay', () => assert.notDeepEqual(names, []));

  for (const [index, name] of names.entries()) {
    it(`${name} replays to its final text`, async () => {
      const trace = JSON.parse(gunzipSync(readFileSync(new URL(name, FOLDER))));
      const ops = opsOf(trace);
      const id = await cluster.createDocument(trace.startContent);
      const watched = await cluster.client({ first: index + 1 }).subscribe(id);
      const writer = await cluster.socket({ node: cluster.nodes[index % cluster.size] });

      for (let sent = 0, acknowledged = 0; acknowledged < ops.length; ) {
        for (; sent < Math.min(ops.length, acknowledged + OPS_IN_FLIGHT); sent++) {
          writer.send(writer.opMessage(id, sent + 1, { op: ops[sent] }));
        }
        const { v, error } = await writer.next();
        assert.deepEqual([v, error], [++acknowledged, undefined]);
      }

      assert.equal(textOf((await assertConverged([watched], cluster.nodes)).data), trace.endContent);
      const rows = await cluster.nodes[2].rows(id);
      assert.equal(rows.map((row) => row.text).join(''), trace.endContent);
      assert.equal(new Set(rows.map((row) => row.id)).size, trace.endContent.split('\n').length);
    });
  }
});
