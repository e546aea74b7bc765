// What a program asks of vreg. vreg/programs/device.py answers.
#pragma once
#pragma GCC system_header
#include <stddef.h>
#include <stdint.h>

namespace vreg_program {
enum Call : uint64_t { ALLOCATE, FREE, COPY, FILL, LAUNCH, CLOCK };

// A call in the user's source, with the text of its arguments.
struct Place {
    const char* file = "";
    int line = 0;
    const char* text = "";
};
}  // namespace vreg_program
