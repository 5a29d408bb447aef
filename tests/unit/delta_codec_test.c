/* Which ops and documents are let in. What happens to those that are is in tests/differential. */
#include "ot/delta_codec.h"
#include "unit/property.h"

static bool is_accepted(struct arena *arena, const char *json, bool as_document)
{
    struct error error;
    struct delta delta;
    value parsed;
    CHECK(json_parse(arena, bytes_of(json), 8, &parsed, &error));
    bool accepted =
        (as_document ? delta_parse_document : delta_parse_op)(arena, &parsed, &delta, &error);
    CHECK(accepted || error.code == ERR_OT_OP_BADLY_FORMED);
    for (size_t i = 0; accepted && i < delta.count; i++)
        CHECK(delta.items[i].length > 0);
    return accepted;
}

EXAMPLE(only_well_formed_deltas_are_accepted)
{
    static const struct {
        const char *json;
        bool is_op, is_document;
    } inputs[] = {
        {"[]", true, true},
        {"{\"ops\":[{\"insert\":{\"image\":1},\"attributes\":null}]}", true, true},
        {"[{\"retain\":1073741824}]", true, false},
        {"[{\"delete\":1.0}]", true, false},
        {"null", false, true},
        {"{}", false, true},
        {"[{\"insert\":\"a\"},{\"insert\":\"\"}]", false, true},
        {"[{\"insert\":\"\"},{\"insert\":\"a\"}]", false, false},
        {"\"text\"", false, false},
        {"[null]", false, false},
        {"[{}]", false, false},
        {"[{\"insert\":\"a\",\"delete\":1}]", false, false},
        {"[{\"insert\":1}]", false, false},
        {"[{\"retain\":0}]", false, false},
        {"[{\"retain\":-1}]", false, false},
        {"[{\"delete\":1.5}]", false, false},
        {"[{\"delete\":\"1\"}]", false, false},
        {"[{\"retain\":4294967297}]", false, false},
        {"[{\"retain\":1073741824},{\"delete\":1}]", false, false},
        {"[{\"insert\":\"a\",\"attributes\":[]}]", false, false},
        {"[{\"insert\":\"a\",\"attributes\":{\"toString\":1}}]", false, false},
        {"[{\"insert\":{\"a\":[{\"__proto__\":1}]}}]", false, false},
    };
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (is_accepted(&test->arena, inputs[i].json, false) != inputs[i].is_op ||
            is_accepted(&test->arena, inputs[i].json, true) != inputs[i].is_document)
            fail_msg("wrong verdict on %s", inputs[i].json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_well_formed_deltas_are_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
