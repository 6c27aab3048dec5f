#!/bin/sh
# Stands in for flannel: a bridge for this node's pods, and a route to every other node's.
kubectl get nodes --watch --no-headers \
  -o 'custom-columns=:.metadata.name,:.spec.podCIDRs[*],:.status.addresses[*].address' |
  while read -r name ranges addresses; do
    [ "$ranges" = '<none>' ] && continue
    # Both are lists with commas, and IPv4 comes first.
    range=${ranges%%,*} address=${addresses%%,*}
    range6=${ranges#"$range"} address6=${addresses#*,}
    range6=${range6#,} address6=${address6%%,*}
    if [ "$name" != "$NODE_NAME" ]; then
      ip route replace "$range" via "$address"
      [ -z "$range6" ] || ip route replace "$range6" via "$address6"
    else
      subnets="[{\"subnet\":\"$range\"}]"
      [ -z "$range6" ] || subnets="$subnets,[{\"subnet\":\"$range6\"}]"
      printf '{"cniVersion":"1.0.0","name":"lab","plugins":[{"type":"bridge","isDefaultGateway":true,"ipMasq":true,"hairpinMode":true,"ipam":{"type":"host-local","ranges":[%s]}}]}' \
        "$subnets" >/etc/cni/net.d/lab.new
      mv /etc/cni/net.d/lab.new /etc/cni/net.d/10-lab.conflist
    fi
  done
