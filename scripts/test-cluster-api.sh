#!/bin/sh
# Runs the tests against Cluster API's real controllers in a network with only loopback, since their webhook servers
# listen on every address. The lab's programs are downloaded first, while there is a network.
set -eu
: "${REFIT_CLUSTER_API:?must name a folder of Cluster API programs and manifests. See docs/api-lab.md.}"
tsx --eval 'import("./lab/api/control-plane.ts").then((lab) => lab.labPrograms())'
exec unshare --net --map-root-user sh -c 'ip link set lo up && exec vitest run test/api-lab/clusterApiReal.test.ts --project api-lab "$@"' sh "$@"
