#pragma once

// The BLACS routines that we call. ScaLAPACK ships no header.

extern "C" {
void blacs_gridinfo_(const int* context, int* rows, int* columns, int* my_row, int* my_column);
void blacs_get_(const int* context, const int* what, int* value);
void blacs_abort_(const int* context, const int* code);
}
