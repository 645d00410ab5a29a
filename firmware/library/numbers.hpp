// Reads decimal numbers. The C library's strtod takes 20 KB of flash on an ARM.
#ifndef NEUROGEN_NUMBERS_HPP
#define NEUROGEN_NUMBERS_HPP

#include <float.h>
#include <math.h>
#include <stdint.h>

namespace neurogen {

inline bool isDecimalDigit(char c) { return c >= '0' && c <= '9'; }

// Steps over a sign, and returns true if it is a minus.
inline bool takeSign(const char *&text)
{
    const bool negative = *text == '-';
    text += negative || *text == '+';
    return negative;
}

inline float timesPowerOfTen(float value, int exponent)
{
    while (exponent != 0) {
        const bool up = exponent > 0;
        float power = 1;
        for (uint8_t tens = 0; tens < 10 && exponent != 0; tens++, exponent += up ? -1 : 1) {
            power *= 10;  // Exact up to 1e10.
        }
        value = up ? value * power : value / power;
    }
    return value;
}

// Takes all of `text` as a number such as -1.5e3, or as "nan". With up to seven digits and ten
// decimals it gives the nearest float, and otherwise one within a few units in the last place.
inline bool parseNumber(const char *text, float &value)
{
    const bool negative = takeSign(text);
    if ((text[0] | ' ') == 'n' && (text[1] | ' ') == 'a' && (text[2] | ' ') == 'n') {
        value = NAN;
        return !text[3];
    }
    uint32_t digits = 0;
    int exponent = 0;
    bool anyDigit = false;
    for (bool point = false; isDecimalDigit(*text) || (*text == '.' && !point); text++) {
        if (*text == '.') {
            point = true;
        } else if (digits < 100000000) {
            anyDigit = true;
            digits = digits * 10 + (uint8_t)(*text - '0');
            exponent -= point;
        } else {
            exponent += !point;
        }
    }
    if ((*text | ' ') == 'e') {
        const bool down = takeSign(++text);
        int written = 0;
        for (anyDigit = anyDigit && isDecimalDigit(*text); isDecimalDigit(*text); text++) {
            written = written < 100 ? written * 10 + (*text - '0') : written;
        }
        exponent += down ? -written : written;
    }
    const float magnitude = timesPowerOfTen((float)digits, exponent);
    value = negative ? -magnitude : magnitude;
    return anyDigit && !*text && magnitude <= FLT_MAX;
}

}  // namespace neurogen

#endif
