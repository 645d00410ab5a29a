// Which models are in this firmware. When storage is full, what no model claims makes way.
#include <stddef.h>
#include <stdint.h>

#define NEUROGEN_CLAIMS

namespace neurogen {

struct Claim {
    Claim(uint32_t model_, uint16_t bytes_) : model(model_), bytes(bytes_), next(first()) { first() = this; }

    static const Claim *&first()
    {
        static const Claim *claim;
        return claim;
    }

    static bool covers(uint32_t savedModel, size_t savedBytes)
    {
        const Claim *claim = first();
        while (claim && (claim->model != savedModel || claim->bytes != savedBytes)) {
            claim = claim->next;
        }
        return claim;
    }

    // The same for a key of blob_store.h, whose first eight hex digits are the model.
    static bool coversKey(const char *key, size_t savedBytes)
    {
        uint32_t savedModel = 0;
        for (uint8_t i = 0; i < 8; i++) {
            savedModel = savedModel << 4 | (uint32_t)(key[i] - (key[i] <= '9' ? '0' : 'a' - 10));
        }
        return covers(savedModel, savedBytes);
    }

    uint32_t model;
    uint16_t bytes;
    const Claim *next;
};

}  // namespace neurogen
