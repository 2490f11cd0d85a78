# shellcheck shell=bash disable=SC2154
# The files that guests start from. Paths are relative to the lab's folder.

# One throwaway key is every node's host key and every client's identity.
make_ssh_files() {
  ssh-keygen -q -t ed25519 -N '' -C lab -f key
  echo "* $(<key.pub)" >known_hosts
}

# It is packed at each boot, which takes no time, so that a change under guest/ needs no new cache.
make_initramfs() {
  local root=initramfs.d node module
  mkdir -p $root/modules
  cp -r "$here/guest/." $root/
  cp cache/bin/busybox $root/lab/
  cp key key.pub known_hosts $root/lab/
  ln -s "$cache" $root/lab/cache
  for node in "${nodes[@]}"; do echo "198.18.0.${node#n} $node"; done >>$root/etc/hosts
  cp cache/boot-modules $root/modules/order
  while read -r module; do cp cache/lib/modules/*/"$module.ko" $root/modules/; done <cache/boot-modules
  chmod -R go=rX $root
  chmod 600 $root/lab/key
  (cd $root && find . | lab/busybox cpio -o -H newc -R 0:0 2>/dev/null) >initramfs
  rm -r $root
}
