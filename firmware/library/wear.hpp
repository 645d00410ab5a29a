// Rations saves, so that a sketch which saves on every pass of loop() lasts for ten years.
#ifndef NEUROGEN_WEAR_HPP
#define NEUROGEN_WEAR_HPP

#include <stdint.h>

#ifdef __has_include
#if __has_include(<Arduino.h>)
#include <Arduino.h>
#define NEUROGEN_MILLIS() millis()
#elif defined(ESP_PLATFORM)
#include <time.h>
static inline uint32_t neurogen_millis()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000u + (uint32_t)now.tv_nsec / 1000000u;
}
#define NEUROGEN_MILLIS() neurogen_millis()
#endif
#endif

namespace neurogen {

// A token bucket: a burst of saves, which fills again by one in each interval. Time is in ticks
// of 65.536 s, so 16 bits of it wrap when millis() does.
class SaveAllowance {
public:
    // Erasing writes where the next save will, whereas saves alone take turns between two copies.
    enum : uint8_t { saveCost = 1, eraseCost = 3, burst = 16, ticksPerHour = 55 };

    // For storage that lasts `life` saves. Ten years take under half of them, which leaves the rest
    // for the bursts that restarts bring.
    static constexpr uint16_t intervalFor(uint32_t life)
    {
        return (uint16_t)(10700000 / life > ticksPerHour ? 10700000 / life : +ticksPerHour);
    }

    // How many learners there are. They may wear the same cells, so each waits that much longer.
    static uint8_t &sharers()
    {
        static uint8_t count;
        return count;
    }

    bool allows(uint16_t interval)
    {
        refill((uint32_t)interval * sharers());
        return spent < burst;
    }

    void spend(uint8_t cost, uint16_t interval)
    {
        const uint8_t limit = burst + eraseCost;
        refill((uint32_t)interval * sharers());
        spent = (uint8_t)(spent + cost < limit ? spent + cost : limit);
    }

private:
    void refill(uint32_t interval)
    {
#ifdef NEUROGEN_MILLIS
        const uint16_t now = (uint16_t)(NEUROGEN_MILLIS() >> 16);
        for (; spent > 0 && (uint16_t)(now - since) >= interval; spent--) {
            since = (uint16_t)(since + interval);
        }
        since = spent > 0 ? since : now;
#else
        (void)interval, (void)since;
        spent = 0;  // With no clock, a save that was put off would never be due.
#endif
    }

    uint16_t since = 0;
    uint8_t spent = 0;
};

}  // namespace neurogen

#endif
