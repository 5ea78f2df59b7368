"""All of Lightning: the data module, the LightningModules and the recipes that chain them."""
