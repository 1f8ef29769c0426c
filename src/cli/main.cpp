#include "cli/process.h"

int main(int count, char** words) { return tapetum::cli::run_process({words + 1, words + count}); }
