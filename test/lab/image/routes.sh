#!/bin/sh
# Stands in for flannel: a bridge for this node's pods, and a route to every other node's.
kubectl get nodes --watch --no-headers \
  -o 'custom-columns=:.metadata.name,:.spec.podCIDR,:.status.addresses[0].address' |
  while read -r name range address; do
    [ "$range" = '<none>' ] && continue
    if [ "$name" != "$NODE_NAME" ]; then
      ip route replace "$range" via "$address"
    elif [ ! -s /etc/cni/net.d/10-lab.conflist ]; then
      printf '{"cniVersion":"1.0.0","name":"lab","plugins":[{"type":"bridge","isDefaultGateway":true,"ipMasq":true,"hairpinMode":true,"ipam":{"type":"host-local","subnet":"%s"}}]}' \
        "$range" >/etc/cni/net.d/lab.new
      mv /etc/cni/net.d/lab.new /etc/cni/net.d/10-lab.conflist
    fi
  done
