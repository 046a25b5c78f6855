struct flexible { long count; char text[]; } elsewhere = {1, "0123456789"};
