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
    if (checker->segments.first <= checker->segments.last)
        segment_check(node->options.consensus.disk, checker->segments, checker->segments.first,
                      &checker->problem);
    else if (!dump_read_part(&checker->reader, PART_BYTES, &part))
        buffer_add(&checker->problem, buffer_bytes(&checker->reader.problem));
    buffer_free(&part);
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
    checker_stop(node);
}

void checker_start(struct node *node, uint64_t index)
{
    struct checker *checker = &node->checker;
    if (checker->index)
        return;
    checker->index = index;
    checker->segments = log_written_segments(consensus_log(node->consensus));
    checker->job = (struct job){check_more, go_on};
    dump_reader_open(&checker->reader, node->options.consensus.store);
    node->options.consensus.host->start_job(node->options.consensus.host, &checker->job);
}

void checker_stop(struct node *node)
{
    dump_reader_close(&node->checker.reader);
    buffer_free(&node->checker.problem);
    node->checker.index = 0;
}
