"""The science and storage behind Fieldcast. The commands are in `fieldcast_services`."""
