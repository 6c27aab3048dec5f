#!/bin/sh
# Stands in for flannel: a bridge for this node's pods, and a route to every other node's.
kubectl get nodes --watch --no-headers \
  -o 'custom-columns=:.metadata.name,:.spec.podCIDRs[0],:.status.addresses[0].address,:.spec.podCIDRs[1],:.status.addresses[1].address' |
  while read -r name range address range6 address6; do
    [ "$range" = '<none>' ] && continue
    [ "$range6" = '<none>' ] && range6=''
    if [ "$name" != "$NODE_NAME" ]; then
      ip route replace "$range" via "$address"
      [ -z "$range6" ] || ip route replace "$range6" via "$address6"
    else
      printf '{"cniVersion":"1.0.0","name":"lab","plugins":[{"type":"bridge","isDefaultGateway":true,"ipMasq":true,"hairpinMode":true,"ipam":{"type":"host-local","ranges":[%s]}}]}' \
        "[{\"subnet\":\"$range\"}]${range6:+,[{\"subnet\":\"$range6\"\}]}" >/etc/cni/net.d/lab.new
      mv /etc/cni/net.d/lab.new /etc/cni/net.d/10-lab.conflist
    fi
  done
