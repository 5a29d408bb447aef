// Lets the stock ShareDB client speak `rowlock.msgpack`:
//
//   new ShareDB.Connection(overMsgpack(new WebSocket(url, SUBPROTOCOL)))
import { Decoder, Encoder } from '@msgpack/msgpack';
import { utf8Count, utf8DecodeJs, utf8EncodeJs } from '@msgpack/msgpack/dist.esm/utils/utf8.mjs';

export const SUBPROTOCOL = 'rowlock.msgpack';

const BYTE_ORDER_MARK_LEAD = 0xef;

// The library gives long strings to TextEncoder and TextDecoder, which replace lone surrogates and
// drop a leading U+FEFF. That would shift every later edit, so such strings take its exact path.
class ExactEncoder extends Encoder {
  encodeString(text) {
    if (text.isWellFormed()) return super.encodeString(text);
    const bytes = new Uint8Array(utf8Count(text));
    utf8EncodeJs(text, bytes, 0);
    this.writeStringHeader(bytes.length);
    this.writeU8a(bytes);
  }
}

class ExactDecoder extends Decoder {
  decodeUtf8String(size, headerSize) {
    const start = this.pos + headerSize;
    const text = super.decodeUtf8String(size, headerSize);
    return text.includes('\ufffd') || this.bytes[start] === BYTE_ORDER_MARK_LEAD ? utf8DecodeJs(this.bytes, start, size) : text;
  }
}

// Nesting is for the server to limit.
const encoder = new ExactEncoder({ maxDepth: Infinity });
const decoder = new ExactDecoder();

export const pack = (message) => encoder.encode(message);
export const unpack = (bytes) => decoder.decode(bytes);

/** Wraps a WebSocket, or a reconnecting one, that was opened with SUBPROTOCOL. */
export function overMsgpack(socket) {
  const adapter = {
    get readyState() {
      return socket.readyState;
    },
    send: (json) => socket.send(pack(JSON.parse(json))),
    close: () => socket.close(),
  };
  socket.binaryType = 'arraybuffer';
  socket.onmessage = ({ data }) => adapter.onmessage?.({ data: unpack(data) });
  for (const handler of ['onopen', 'onclose', 'onerror']) socket[handler] = (event) => adapter[handler]?.(event);
  return adapter;
}
