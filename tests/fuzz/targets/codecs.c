/* The small formats, chosen by the first byte: whatever one accepts, it writes in a form that it
 * accepts too, and that then stays the same. */
#include "consensus/configuration.h"
#include "front/join/messages.h"
#include "fuzz/fuzz.h"
#include "state/request.h"

/* Reads `packed` and writes it anew. False if it is refused. */
typedef bool recoder(struct arena *arena, struct bytes packed, struct buffer *out);

static bool recode_request(struct arena *arena, struct bytes packed, struct buffer *out)
{
    struct request request = {0};
    return request_unpack(arena, packed, &request) && (request_pack(out, &request), true);
}

static bool recode_members(struct arena *arena, struct bytes packed, struct buffer *out)
{
    struct members members;
    (void)arena;
    return members_decode(packed, &members) && (members_encode(&members, out), true);
}

static bool recode_charter(struct arena *arena, struct bytes packed, struct buffer *out)
{
    struct charter charter = {0};
    return charter_read(fields_unpack(arena, packed), &charter) &&
           (charter_pack(out, &charter), true);
}

static bool recode_join_request(struct arena *arena, struct bytes packed, struct buffer *out)
{
    struct join_request request;
    return join_request_unpack(arena, packed, &request) && (join_request_pack(out, &request), true);
}

static bool recode_join_answer(struct arena *arena, struct bytes packed, struct buffer *out)
{
    struct join_answer answer;
    return join_answer_unpack(arena, packed, &answer) && (join_answer_pack(out, &answer), true);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    static recoder *const recoders[] = {recode_request, recode_members, recode_charter,
                                        recode_join_request, recode_join_answer};
    recoder *recode = recoders[take_number(&input, COUNT_OF(recoders))];
    struct buffer once = {0}, twice = {0};
    if (recode(arena, input, &once)) {
        ASSERT(recode(arena, buffer_bytes(&once), &twice));
        ASSERT(bytes_equal(buffer_bytes(&once), buffer_bytes(&twice)));
    }
    buffer_free(&once);
    buffer_free(&twice);
}
