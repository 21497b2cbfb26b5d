#!/bin/sh
# shellcheck shell=sh
# The command of the npm package. It replaces itself with the binary, so signals and exit codes are the binary's own.
package=$(dirname "$(readlink -f "$0")")
binary=$package/node_modules/.bin_real/sidekeep
# npm may have been told to run no scripts while it installed.
[ -x "$binary" ] || node "$package/install.js" >&2 || exit
exec "$binary" "$@"
