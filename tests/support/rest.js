// JSON over HTTP as one user, on one node.
import assert from 'node:assert/strict';

export class Rest {
  constructor(node, token = node.token) {
    Object.assign(this, { node, token });
  }

  /** A string or Buffer goes as it is, and anything else as JSON. */
  send(method, path, body, headers) {
    const isRaw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
    return this.node.request(method, path, { token: this.token, headers, body: isRaw ? body : JSON.stringify(body) });
  }

  /** Returns the JSON of a success. */
  async must(...request) {
    const response = await this.send(...request);
    assert.ok(response.status < 300, response.status < 300 ? '' : `${request[0]} ${request[1]}: ${response.text}`);
    return response.json;
  }

  /** Returns the status and the code of a refusal. */
  async refusal(...request) {
    const { status, json } = await this.send(...request);
    return [status, json.code];
  }

  /** All entries of a listing, whose pages hold them under `name`. */
  async list(path, name = 'docs') {
    const entries = [];
    for (let after = ''; after !== null; ) {
      const page = await this.must('GET', `${path}${path.includes('?') ? '&' : '?'}after=${after}`);
      entries.push(...page[name]);
      after = page.next;
    }
    return entries;
  }
}

/** A user whose token has those claims. */
export async function restAs(cluster, claims, node = cluster.nodes[0]) {
  return new Rest(node, await node.createToken(claims));
}

export const guestToken = (link, name, secret = 'a-secret-of-this-guest') => `${link}.${secret}.${Buffer.from(name).toString('base64url')}`;
