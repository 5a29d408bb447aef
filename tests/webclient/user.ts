// A program that uses the packed client. package.test.js compiles and runs it.
import { connect, type ClientState, type Lock, type SaveState } from 'rowlock-client';

export async function greet(endpoint: string, token: string): Promise<string> {
  const client = connect({ endpoints: [endpoint], token: () => Promise.resolve(token) });
  const states: ClientState[] = [];
  client.on('state', (state) => states.push(state));
  // @ts-expect-error: events are known by name
  client.on('stat', () => {});

  await client.api.document('notes', 'greeting').putText('world\n');
  const document = await client.open('notes', 'greeting');
  const lock: Lock = await document.lock({ index: 0 });
  document.shared.submitOp({ ops: [{ insert: 'Hello, ' }] });
  await lock.release();
  const state: SaveState = document.saveState;
  const text = await document.api.text();
  client.close();
  return `${state}: ${text}`;
}
