"""What every part uses: errors, files, threads and compiled kernels."""
