// Each conversation must look the same to applications with ShareDB and with Rowlock.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { CLIENT_VERSIONS } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import editing from './conversations/editing.js';
import messages from './conversations/messages.js';
import presence from './conversations/presence.js';
import queueing from './conversations/queueing.js';
import reading from './conversations/reading.js';
import { startShareDB } from './reference.js';
import { Stage } from './stage.js';

const CONVERSATIONS = { editing, queueing, reading, messages, presence };
const NEWEST = CLIENT_VERSIONS.at(-1);

async function record(script, options) {
  const stage = new Stage(options);
  await stage.play(script);
  return stage;
}

/** Only the subjects that differ, so that a failure is short. */
function assertSameSteps(actual, expected, client) {
  const differing = (steps, others) =>
    steps.flatMap((step, index) =>
      Object.keys(step).sort().filter((subject) => !isDeepStrictEqual(step[subject], others[index]?.[subject]))
        .map((subject) => ({ client, step: index, subject, events: step[subject] })));
  assert.deepEqual(differing(actual, expected), differing(expected, actual));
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
        const versions = conversation.usesNoClient ? [NEWEST] : CLIENT_VERSIONS.filter((version) => version >= (conversation.since ?? 0));
        it(conversation.name, () => Promise.all(versions.map((version) => compare(conversation, version))));
      }
    });
  }
});
