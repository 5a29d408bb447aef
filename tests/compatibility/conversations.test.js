// Each conversation must look the same to applications with ShareDB and with Rowlock.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { CLIENT_VERSIONS } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import editing from './conversations/editing.js';
import messages from './conversations/messages.js';
import presence from './conversations/presence.js';
import queries from './conversations/queries.js';
import queueing from './conversations/queueing.js';
import reading from './conversations/reading.js';
import { DIFFERENCES } from './differences.js';
import { startShareDB } from './reference.js';
import { Stage } from './stage.js';

const CONVERSATIONS = { editing, queueing, reading, messages, presence, queries };
const NEWEST = CLIENT_VERSIONS.at(-1);

async function record(script, options) {
  const stage = new Stage(options);
  await stage.play(script);
  return stage;
}

function assertSameSteps(actual, expected, client) {
  const list = (events = []) => events.map((event) => `\n    ${JSON.stringify(event)}`).join('');
  const differences = expected.flatMap((step, index) =>
    Object.keys({ ...step, ...actual[index] })
      .filter((subject) => !isDeepStrictEqual(actual[index][subject], step[subject]))
      .map((subject) => `\nstep ${index}, ${subject}\n  ShareDB:${list(step[subject])}\n  Rowlock:${list(actual[index][subject])}`));
  assert.ok(!differences.length, `with client ${client}:${differences.join('')}`);
}

/** What is repeated for each type takes another old client in each, unless ALL_CLIENTS is set. */
function clientsFor({ usesNoClient, kind }) {
  if (usesNoClient) return [NEWEST];
  return kind && !process.env.ALL_CLIENTS ? [kind.oldClient, NEWEST] : CLIENT_VERSIONS;
}

describeWithCluster('Rowlock in the place of ShareDB', {}, (cluster) => {
  let sharedb;
  before(async () => (sharedb = await startShareDB()));
  after(() => sharedb.close());
  const rowlockUrls = () => cluster.nodes.map((node) => node.socketUrl());

  async function compare({ script, errors = [] }, version) {
    const reference = await record(script, { urls: sharedb.urls, version });
    // Or else the conversation is not about what it claims to be.
    assert.deepEqual(reference.errorCodes, errors, `the errors that client ${version} gets from ShareDB: ${reference.errorCodes}`);
    for (const msgpack of version === NEWEST ? [false, true] : [false]) {
      const { steps } = await record(script, { urls: rowlockUrls(), version, msgpack, expected: reference.steps });
      assertSameSteps(steps, reference.steps, `${version}${msgpack ? ' over msgpack' : ''}`);
    }
  }

  for (const [subject, conversations] of Object.entries(CONVERSATIONS)) {
    describe(subject, { concurrency: 4 }, () => {
      for (const conversation of conversations) {
        it(conversation.name, () => Promise.all(clientsFor(conversation).map((version) => compare(conversation, version))));
      }
    });
  }

  describe('differences on purpose', { concurrency: 4 }, () => {
    for (const { name, script, ...outcomes } of DIFFERENCES) {
      const expect = (expected) => async (stage) => {
        const observe = await script(stage);
        await stage.settleUntil(() => isDeepStrictEqual(observe(), expected));
        assert.deepEqual(observe(), expected);
      };
      it(name, async () => {
        await record(expect(outcomes.sharedb), { urls: sharedb.urls });
        await record(expect(outcomes.rowlock), { urls: rowlockUrls() });
      });
    }
  });
});
