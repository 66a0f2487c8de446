"""What is drawn, exactly: files, polygons and rasters. KLayout is GPL, and only this folder imports it."""
