"""A few instance types, as EC2 describes them."""

from tests.standins.aws_wire import AwsError

# The vCPUs, the MiB of memory and the GPUs.
INSTANCE_TYPES = {
    "m5.large": (2, 8192, []),
    "m6i.xlarge": (4, 16384, []),
    "c6i.4xlarge": (16, 32768, []),
    "r6i.2xlarge": (8, 65536, []),
    "g4dn.xlarge": (4, 16384, [{"Manufacturer": "NVIDIA", "Count": 1}]),
    "g4dn.12xlarge": (48, 196608, [{"Manufacturer": "NVIDIA", "Count": 4}]),
    "g4ad.xlarge": (4, 16384, [{"Manufacturer": "AMD", "Count": 1}]),
    "g6f.xlarge": (4, 16384, [{"Manufacturer": "NVIDIA", "Count": 0, "LogicalGpuCount": 1}]),
    "dl1.24xlarge": (96, 786432, [{"Manufacturer": "Habana", "Count": 8}]),
}


def described(names):
    if unknown := ", ".join(name for name in names if name not in INSTANCE_TYPES):
        message = f"The following supplied instance types do not exist: [{unknown}]"
        raise AwsError("InvalidInstanceType", message)
    return [
        {"InstanceType": name, "VCpuInfo": {"DefaultVCpus": cpus}, "MemoryInfo": {"SizeInMiB": mib}}
        | ({"GpuInfo": {"Gpus": gpus}} if gpus else {})
        for name, (cpus, mib, gpus) in INSTANCE_TYPES.items()
        if name in names
    ]


def capacity_of(name):
    cpus, mib, _ = INSTANCE_TYPES[name]
    return {"cpu": str(cpus), "memory": f"{mib}Mi"}
