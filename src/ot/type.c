#include "ot/type.h"

static const struct type *const types[] = {&rich_text_type, &text_type, &text_unicode_type,
                                           &json0_type};

const struct type *type_of(enum document_type id)
{
    ASSERT(id && id <= COUNT_OF(types));
    return types[id - 1];
}

const struct type *type_find(struct bytes name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (bytes_equal(name, bytes_of(types[i]->name)) ||
            bytes_equal(name, bytes_of(types[i]->uri)))
            return types[i];
    error_set(error, ERR_DOC_TYPE_NOT_RECOGNIZED,
              "the types here are rich-text, text, text-unicode and json0, not %.*s",
              BYTES_ARGS(name));
    return NULL;
}

void type_write_content(const struct type *type, struct json *json, struct delta content)
{
    struct content_writer writer = {0};
    for (size_t i = 0; i < content.count; i++)
        type->write_run(&writer, json, &content.items[i]);
    type->write_run(&writer, json, NULL);
    buffer_free(&writer.token);
}

bool type_refuse_size(const struct content_limits *limits, struct error *error)
{
    return FAIL(error, ERR_LIMIT_EXCEEDED,
                "the document would be larger than max-document-size (%zu bytes)",
                limits->size_bytes);
}

bool type_refuse_work(struct error *error)
{
    return FAIL(error, ERR_LIMIT_EXCEEDED,
                "the request is too large to merge with all that has changed since its version");
}
