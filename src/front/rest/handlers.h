/* handlers: what answers each route. Each must end in a response, now or later. */
#pragma once

struct exchange;
typedef void route_handler(struct exchange *exchange);

route_handler get_asset;
route_handler get_health, get_readiness, get_status, get_endpoints, get_metrics;
route_handler get_me, post_token, post_revocation, post_key_rotation;
route_handler get_members, post_invitation, delete_member, post_promotion, post_demotion,
    post_leader, post_check;
route_handler get_keys, put_key, delete_key;
route_handler get_backup, post_import;

route_handler post_read, get_snapshot, get_text, get_mode, get_export, get_presence;
route_handler post_document, put_document, put_text, post_op, put_mode, post_copy, delete_document,
    patch_metadata;
route_handler get_rows, get_row, post_rows, put_row, delete_row;
route_handler get_ops, get_names, put_name, delete_name, post_restore, post_undelete, post_purge;
route_handler get_metadata, get_documents, get_shared, get_folders_or_collections;
route_handler get_access, put_document_member, delete_document_member, post_link, delete_link;
route_handler get_sessions, post_session, post_renewal, delete_session;
route_handler get_locks, post_lock, delete_lock;
