#pragma once

namespace fabricprobe {

// Runs the command that the arguments name, and gives its exit code.
int run_command_line(int argc, char** argv);

}  // namespace fabricprobe
