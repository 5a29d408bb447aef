// The rows of the tables of requests.

export const withSecret = ({ secret, ...parts }) => ({ ...parts, headers: { 'rowlock-session': secret } });

export const IN_TRASH = { isTrashed: true };
export const READ = { isRead: true };

/** `parts`, or what it gives for a scene, has `body`, `query`, `headers` and the path's parameters. */
export function route(name, needs, status, parts = {}, traits = {}) {
  const [method, template] = name.split(' ');
  async function prepare(scene) {
    const { body, query, headers, ...parameters } = { c: scene.c, d: scene.d, ...(typeof parts === 'function' ? await parts(scene) : parts) };
    const path = template.replace(/\{(\w+)\}/g, (_, key) => parameters[key]);
    return { method, path: query ? `${path}?${query}` : path, body, headers };
  }
  return { name, needs: needs.split(' ').filter(Boolean), status, prepare, isRead: method === 'GET', ...traits };
}

let lastNumber = 0;

/** `fields`, or what it gives for a scene, goes into the message. */
export function action(name, needs, fields, traits = {}) {
  const prepare = async (scene) => ({ a: name, ...(await fields(scene, ++lastNumber)) });
  return { name, needs: needs.split(' '), prepare, isAction: true, ...traits };
}
