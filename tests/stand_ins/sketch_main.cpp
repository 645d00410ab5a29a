// Runs a sketch for five seconds of its own time.
#include <Arduino.h>

void setup();
void loop();

int main()
{
    for (setup(); millis() < 5000; yield()) loop();
}
