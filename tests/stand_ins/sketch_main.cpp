// Runs a sketch for $RUN_SECONDS of its own time, by default five.
#include <Arduino.h>

void setup();
void loop();

int main()
{
    const double end = 1e6 * atof(getenv("RUN_SECONDS") ? getenv("RUN_SECONDS") : "5");
    const unsigned step = 1 + (unsigned)(end / 5e5);
    for (setup(); (double)clock_micros() < end; last_yield() = clock_micros() += step) loop();
}
