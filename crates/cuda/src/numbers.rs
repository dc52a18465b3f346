//! The values of the enums in `cuda.h` that we use.

use std::ffi::c_int;

use wavelaunch_driver::Attribute;

/// Declares constants, and a test that holds each to cudarc's value of that name. A constant with
/// `for` after it is the number of that [`Attribute`].
macro_rules! numbers {
    ($($ty:ident { $($name:ident = $value:literal $(for $attribute:ident)?,)* })*) => {
        $($(pub(crate) const $name: c_int = $value;)*)*

        pub(crate) fn device_attribute(attribute: Attribute) -> c_int {
            match attribute {
                $($($(Attribute::$attribute => $name,)?)*)*
            }
        }

        #[test]
        fn are_those_of_the_header() {
            $($(assert_eq!($name, cudarc::driver::sys::$ty::$name as c_int, stringify!($name));)*)*
        }
    };
}

numbers! {
    CUresult {
        CUDA_ERROR_STUB_LIBRARY = 34,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1 for MaxThreads,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2 for MaxGroupX,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3 for MaxGroupY,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4 for MaxGroupZ,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5 for MaxGridX,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6 for MaxGridY,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7 for MaxGridZ,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8 for UsualShared,
        CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10 for Subgroup,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16 for Multiprocessors,
        CU_DEVICE_ATTRIBUTE_INTEGRATED = 18 for Integrated,
        CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33 for PciBus,
        CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34 for PciDevice,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39 for ResidentThreads,
        CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50 for PciDomain,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97 for MaxShared,
        CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115 for MemoryPools,
    }
}
