/* Checks this replica: reads its log and store against their checksums, and sums the store up at
 * the index that the log asked for. Applying is deterministic down to the stored bytes, so equal
 * replicas have equal sums. */
#include "node/parts.h"

#include <stdio.h>

#define PART_BYTES MIB

static void check_more(struct job *job)
{
    struct node *node = CONTAINER_OF(job, struct node, checker.job);
    struct checker *checker = &node->checker;
    struct buffer part = {0};
    if (checker->problem.size)
        return;
    if (checker->segments.first <= checker->segments.last)
        segment_check(node->options.consensus.disk, checker->segments, checker->segments.first,
                      &checker->problem);
    else if (!dump_read_part(&checker->reader, PART_BYTES, &part))
        buffer_add(&checker->problem, buffer_bytes(&checker->reader.problem));
    buffer_free(&part);
}

static void end_check(struct checker *checker)
{
    dump_reader_close(&checker->reader);
    buffer_free(&checker->problem);
    checker->index = 0;
}

static void begin_next_check(struct node *node)
{
    struct checker *checker = &node->checker;
    checker->index = checker->next_index;
    checker->reader = checker->next_reader;
    checker->next_index = 0;
    checker->next_reader = (struct dump_reader){0};
    struct error error;
    if (node->options.check_other_files &&
        !node->options.check_other_files(node->options.context, &error))
        buffer_add(&checker->problem, bytes_of(error.message));
    checker->segments = log_written_segments(consensus_log(node->consensus));
    node->options.consensus.host->start_job(node->options.consensus.host, &checker->job);
}

static void go_on(struct job *job)
{
    struct node *node = CONTAINER_OF(job, struct node, checker.job);
    struct checker *checker = &node->checker;
    checker->segments.first++;
    if (!checker->problem.size && !checker->reader.finished && !node->is_leaving) {
        node->options.consensus.host->start_job(node->options.consensus.host, job);
        return;
    }
    if (checker->problem.size)
        log_line(LOG_ERROR, "check: %s", buffer_string(&checker->problem));
    if (checker->problem.size || checker->reader.finished) {
        checker->finding = (struct finding){checker->index, checker->reader.chain, ""};
        snprintf(checker->finding.problem, PROBLEM_BYTES, "%s", buffer_string(&checker->problem));
    }
    end_check(checker);
    if (checker->next_index)
        begin_next_check(node);
}

/* The store is at that index only now, so the view is opened even if the check has to wait. Of
 * several that wait, the last is carried out. */
void checker_start(struct node *node, uint64_t index)
{
    struct checker *checker = &node->checker;
    dump_reader_close(&checker->next_reader);
    dump_reader_open(&checker->next_reader, node->options.consensus.store);
    checker->next_index = index;
    if (checker->index)
        return;
    checker->job = (struct job){check_more, go_on};
    begin_next_check(node);
}

void checker_stop(struct node *node)
{
    end_check(&node->checker);
    dump_reader_close(&node->checker.next_reader);
}
