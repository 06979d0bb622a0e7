//! A loopback proxy that injects faults.
