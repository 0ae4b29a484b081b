#!/bin/sh
# Generates ./configure.
set -eu
cd "$(dirname "$0")"
exec autoreconf --install
