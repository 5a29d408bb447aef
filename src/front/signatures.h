/* signatures: which key has signed a token. Loop thread only.
 *
 * A public key takes libjwt up to milliseconds, so verdicts are remembered, and such checks get
 * only part of the loop's time. */
#pragma once

#include "base/error.h"

/* So many keys are tried at most: the cluster's two, and two of applications. */
#define SIGNERS_MAX 4

struct signer {
    struct bytes algorithm, material;
    uint64_t sum;
};

/* Fails with ERR_QUOTA_EXCEEDED if the check has to wait. Otherwise `*sum` is the signer's, or 0.
 */
bool signatures_find_signer(struct bytes token, const struct signer *signers, size_t count,
                            uint64_t *sum, struct error *error);

bool signatures_are_rationed(void);

/* Call once a turn, just before those who wait get their chance. */
void signatures_begin_turn(void);

/* Since the process started. */
uint64_t signatures_public_key_checks(void);
