#include "front/signatures.h"

#include <jwt.h>
#include <openssl/err.h>
#include <uv.h>

#include "base/crypto.h"
#include "front/allowance.h"

#define VERDICT_SLOTS 16384
#define NAME_BYTES 24

/* Good tokens may take half of the loop's time, and forged ones a tenth. */
#define GOOD_COST_FACTOR 2
#define FORGED_COST_FACTOR 10
#define CHECKS_PER_TURN_NS (3 * NS_PER_MS)

struct verdict {
    char name[NAME_BYTES]; /* a hash of the token and of the keys that were tried */
    uint64_t sum;
};

/* Apart, so that forgeries cannot push out good tokens. */
static struct verdict good[VERDICT_SLOTS], forged[VERDICT_SLOTS / 16];

static struct {
    struct allowance allowance;
    uint64_t spent_in_turn_ns, checks;
    bool is_used_up;
} ration;

static bool is_cheap(const struct signer *signer)
{
    return bytes_start_with(signer->algorithm, BYTES("HS"));
}

static bool has_signed(const struct signer *signer, const char *token)
{
    jwt_t *jwt = NULL;
    ration.checks += !is_cheap(signer);
    /* libjwt takes the algorithm from the token, and reads that with its own parser. */
    bool is_signed = !jwt_decode(&jwt, token, (const uint8_t *)signer->material.data,
                                 (int)signer->material.size) &&
                     bytes_equal(bytes_of(jwt_alg_str(jwt_get_alg(jwt))), signer->algorithm);
    jwt_free(jwt);
    ERR_clear_error(); /* or the next TLS connection would take it for its own */
    return is_signed;
}

static uint64_t try_each(struct bytes token, const struct signer *signers, size_t count)
{
    uint64_t sum = 0;
    struct bytes terminated = bytes_clone(token);
    for (size_t i = 0; i < count && !sum && strlen(terminated.data) == token.size; i++)
        if (has_signed(&signers[i], terminated.data))
            sum = signers[i].sum;
    bytes_free(terminated);
    return sum;
}

static uint64_t try_within_ration(struct bytes token, const struct signer *signers, size_t count)
{
    uint64_t started_ns = uv_hrtime(), sum = try_each(token, signers, count);
    uint64_t now_ns = uv_hrtime(), spent_ns = now_ns - started_ns;
    allowance_spend(&ration.allowance, now_ns,
                    spent_ns * (sum ? GOOD_COST_FACTOR : FORGED_COST_FACTOR));
    ration.spent_in_turn_ns += spent_ns;
    ration.is_used_up = ration.spent_in_turn_ns > CHECKS_PER_TURN_NS ||
                        !allowance_is_left(ration.allowance, now_ns);
    return sum;
}

static struct verdict name_verdict(struct bytes token, const struct signer *signers, size_t count)
{
    char parts[SHA256_BYTES + SIGNERS_MAX * sizeof signers->sum] = {0}, digest[SHA256_BYTES];
    struct verdict verdict = {0};
    sha256(token, parts);
    for (size_t i = 0; i < count; i++)
        memcpy(parts + SHA256_BYTES + i * sizeof signers->sum, &signers[i].sum,
               sizeof signers->sum);
    sha256((struct bytes){parts, sizeof parts}, digest);
    memcpy(verdict.name, digest, NAME_BYTES);
    return verdict;
}

bool signatures_find_signer(struct bytes token, const struct signer *signers, size_t count,
                            uint64_t *sum, struct error *error)
{
    ASSERT(count && count <= SIGNERS_MAX);
    struct verdict verdict = name_verdict(token, signers, count);
    uint64_t slot = bytes_get_number(verdict.name, sizeof slot);
    struct verdict *if_good = &good[slot % COUNT_OF(good)];
    struct verdict *if_forged = &forged[slot % COUNT_OF(forged)];
    *sum = memcmp(if_good->name, verdict.name, NAME_BYTES) == 0 ? if_good->sum : 0;
    if (*sum || memcmp(if_forged->name, verdict.name, NAME_BYTES) == 0)
        return true;
    if (!is_cheap(signers) && ration.is_used_up)
        return FAIL(error, ERR_QUOTA_EXCEEDED, "this node has too many new tokens to check");
    *sum = verdict.sum = (is_cheap(signers) ? try_each : try_within_ration)(token, signers, count);
    *(*sum ? if_good : if_forged) = verdict;
    return true;
}

bool signatures_are_rationed(void)
{
    return ration.is_used_up;
}

void signatures_begin_turn(void)
{
    ration.spent_in_turn_ns = 0;
    ration.is_used_up = ration.is_used_up && !allowance_is_left(ration.allowance, uv_hrtime());
}

uint64_t signatures_public_key_checks(void)
{
    return ration.checks;
}
