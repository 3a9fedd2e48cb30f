apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
# A deleted image could not be pulled again.
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
resolvConf: ""
# The sandbox cannot reach a kubelet.
enableServer: false
