#!/bin/sh
# `hand-over.sh FOLDER URL` is the client that the conformance suite starts for a scenario. It hands the
# scenario to the test that drives Sidekeep, and lasts until that removes the file, or the folder.
file=$1/$(printf %s "$MCP_CONFORMANCE_SCENARIO" | tr / -)
printf '%s\n%s\n' "$2" "${MCP_CONFORMANCE_CONTEXT:-null}" > "$file.part"
mv "$file.part" "$file"
while [ -e "$file" ]; do sleep 0.5; done
