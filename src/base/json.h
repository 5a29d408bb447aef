/* json: reads and writes JSON as JavaScript does, lone surrogates included. The same calls also
 * write the same values as msgpack, for clients that ask for that. */
#pragma once

#include "base/error.h"
#include "base/value.h"

/* The value borrows from `input` and `arena`. Whole numbers up to 2^53 become integers. */
bool json_parse(struct arena *arena, struct bytes input, unsigned max_depth, value *out,
                struct error *error);

/* The same from a client's msgpack, which may hold only what JSON can. */
bool json_parse_msgpack(struct arena *arena, struct bytes input, unsigned max_depth, value *out,
                        struct error *error);

enum json_format {
    FORMAT_JSON,
    FORMAT_MSGPACK,
    FORMAT_COUNT
};

/* An open array, object or string in msgpack, whose header is filled in when it closes. */
struct json_level {
    size_t start, count;
};

/* Places the commas. JSON can carry on in another buffer: change `out`. */
struct json {
    struct buffer *out;
    bool after_value;
    enum json_format format;
    VECTOR(struct json_level) levels;
};

/* Needed only if something is still open. */
static inline void json_abandon(struct json *json)
{
    VECTOR_FREE(json->levels);
}

void json_open(struct json *json, char bracket);
void json_close(struct json *json, char bracket);
void json_key_bytes(struct json *json, struct bytes key);
void json_string(struct json *json, struct bytes text);
void json_uint(struct json *json, uint64_t number);
void json_bool(struct json *json, bool truth);
void json_null(struct json *json);
void json_value(struct json *json, const value *v);

/* Writes a value that we packed ourselves. */
void json_packed(struct json *json, struct bytes packed);

/* A string in pieces: json_open('"'), any number of these, json_close('"'). */
void json_string_piece(struct json *json, struct bytes text);

/* Writes the members of a map into an object that is open. */
void json_members(struct json *json, const value *map);

/* `key` is a literal that needs no escapes. */
void json_quoted_key(struct json *json, struct bytes quoted);
#define JSON_KEY(json, key) json_quoted_key(json, BYTES("\"" key "\":"))
#define JSON_STRING(json, key, text) (JSON_KEY(json, key), json_string(json, text))
#define JSON_UINT(json, key, number) (JSON_KEY(json, key), json_uint(json, number))
#define JSON_BOOL(json, key, truth) (JSON_KEY(json, key), json_bool(json, truth))
#define JSON_OPEN(json, key, bracket) (JSON_KEY(json, key), json_open(json, bracket))

/* Ids are strings to clients: they may exceed what a double holds, and are not to be counted. */
void json_id(struct json *json, uint64_t id);
#define JSON_ID(json, key, id) (JSON_KEY(json, key), json_id(json, id))
