// The STM32 core's Arduino.h needs a header of this name, and finds it on the include path.
#pragma once
#define CORE_CLOCK_H_WAS_INCLUDED
